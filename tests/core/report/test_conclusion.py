"""The first screen, worded from answers and changes that each test states itself."""

import attrs
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kinetics_registry as kinetics
from kinetics_core import Answer, Change
from kinetics_core.inference.misfit import Disagreement, Misfit
from kinetics_core.report import build_document, report_files
from kinetics_core.report.digest import Digest
from kinetics_core.report.prose.conclusion import conclusion
from kinetics_registry.terminal import summary

BOTH = ("cyton2", "branching")


@pytest.fixture(scope="module")
def fitted(counts):
    table = counts({"none": {}, "slow": {"cycle": 13.0}})
    return kinetics.compare(table, ["cyton2", "smith-martin"], control="none")


def change(quantity, effect, low, high, verdict, condition="Dex", **more):
    fields = {"p_value": 1e-3, "p_adjusted": 0.01, "models": BOTH, "agreeing": BOTH} | more
    within = fields.pop("within", "")
    control = fields.pop("control", "none")
    size = {"effect": effect, "low": low, "high": high, "verdict": verdict}
    return Change(condition, control, within, quantity, **size, **fields)


def findings(results, **fields):
    texts = conclusion(Digest(attrs.evolve(results, **fields)))
    return [text.text for text in texts if text.style == "finding"]


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        (
            [change("survival", 0.62, 0.56, 0.69, "lower")],
            "Dex shortens survival by 38% (31 to 44), in every model.",
        ),
        (
            [change("survival", 3.0, 2.1, None, "higher", agreeing=BOTH[:1])],
            "Dex lengthens survival at least 2.1-fold, in 1 of 2 models.",
        ),
        (
            [change("survival", 0.5, None, 0.8, "lower", within="IL-2")],
            "In IL-2, Dex shortens survival by at least 20%, in every model.",
        ),
        (
            [change("cycle", 1.02, 0.95, 1.09, "not detected")],
            "No change is detected for Dex: cycle time, +2% (−5 to +9).",
        ),
        (
            [
                change(
                    "percent_divided",
                    *(-12.0, -18.0, -6.0, "lower"),
                    time=60.0,
                    measure="difference",
                    models=(),
                    agreeing=(),
                )
            ],
            "Dex lowers percent divided at 60 h by 12 points (6 to 18).",
        ),
    ],
)
def test_a_treatment_gets_one_sentence_in_its_own_direction(fitted, changes, sentence):
    assert findings(fitted, changes=changes) == [sentence]


def test_curves_that_differ_as_a_whole_are_not_called_unchanged(fitted):
    (said,) = findings(fitted, changes=[change("cycle", 1.4, 0.9, 2.2, "not detected", "slow")])
    assert said.startswith("The data as a whole differ for slow, though no one quantity is sure")


def test_the_page_and_the_terminal_open_with_what_changed(fitted):
    (first, *_), text = build_document(fitted).sections, summary(fitted)
    sentence = next(part.text for part in first.parts if part.style == "finding")
    assert sentence.startswith("slow lengthens cycle time by 3")
    assert text.index(sentence) < text.index("Cycle time (h)") < text.index("first_division_mean")
    assert "_" not in " ".join(part.text for part in first.parts)


def test_the_primary_endpoint_is_given_even_if_it_did_not_change(fitted):
    study = attrs.evolve(fitted.study, primary="survival")
    changes = [change("survival", 0.9, 0.7, 1.1, "not detected", p_value=0.31, p_adjusted=0.31)]
    first = findings(fitted, study=study, changes=changes)[0]
    assert (
        first == "The primary endpoint is survival: Dex against none, −10% (−30 to +10), p = 0.31."
    )


def test_a_screen_is_summed_up_and_its_clearest_hits_are_named(fitted):
    changes = [
        change("cycle", 1.5, 1.2, 1.9, "higher", f"hit {i}", p_value=1e-6 * (500 - i))
        for i in range(400)
    ] + [change("cycle", 1.0, 0.9, 1.1, "not detected", f"dud {i}") for i in range(1600)]
    said = findings(fitted, changes=changes)
    assert said[0].startswith("400 of 2,000 comparisons show a change: cycle time is higher in 400")
    assert len(said) < 10
    assert any(sentence.startswith("hit 399 lengthens") for sentence in said)
    assert said[-1].endswith("and 1,594 others.")


ends = st.none() | st.floats(0, 1e9)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(ends, ends, ends, st.sampled_from(["higher", "lower", "not detected", "none"]))
@example(None, None, 5e-324, "lower")
def test_any_limits_can_be_worded(fitted, effect, low, high, verdict):
    answer = Answer("none", "cycle", value=effect, low=low, high=high, models=BOTH)
    said = findings(fitted, answers=[answer], changes=[change("cycle", effect, low, high, verdict)])
    assert said
    assert not {"None", "nan", "inf"} & set(" ".join(said).replace("%", " ").split())


def test_the_methods_cover_the_measurements_and_the_tests(fitted, parse):
    methods = parse(report_files(fitted)["report.html"]).text.rpartition("Methods")[2]
    assert "worked out in each well with no model" in methods
    assert all(change.test in methods for change in fitted.changes)


def test_misfit_is_given_a_size_a_place_and_a_consequence(fitted):
    at = {"time": 72.0, "generation": 5, "pooled": True, "status": "live"}
    misfit = Misfit(
        "slow", "cyton2", 2.5, 1e-4, 0.06, at, 4100, 5200, {"cycle": 2, "survival": 1.5}
    )
    apart = Disagreement("slow", "cycle", None, None, "branching", 8.1, "cyton2", 10.2)
    results = attrs.evolve(fitted, misfits=[misfit], disagreements=[apart])
    said = {text.text: text.style for text in conclusion(Digest(results))}
    sentence = (
        "The best fit in slow misses the data by 6%, which is 2.5 times what replicates' scatter "
        "explains. The worst miss is at 72 h, generation 5+, with 4,100 observed and 5,200 fitted. "
        "To allow for it, intervals are made 1.5 to 2 times as wide, most for cycle time."
    )
    assert said[sentence] == "plain"
    assert "in slow, it is 8.1 h under branching and 10.2 h under cyton2" in " ".join(said)


def test_a_lost_last_harvest_is_no_change_in_division_number(counts):
    table = counts({"none": {}, "short": {}})
    table = table[(table["condition"] == "none") | (table["time"] < 70)]
    changes = kinetics.compare(table, ["cyton2"], control="none").changes
    row = next(change for change in changes if change.quantity == "divisions")
    assert row.verdict == "none" and "last harvests differ" in row.note


def test_resting_cells_are_said_not_to_divide_and_leave_ratios_as_ratios(counts):
    table = counts({"none": {}, "slow": {"cycle": 13.0}, "rest": {"first_division_mean": 400.0}})
    results = kinetics.compare(table, ["cyton2", "survival"], control="none")
    text = summary(results).split("\n\n")[0]
    assert "Cells hardly divide in rest." in text and "use the survival model" not in text
    assert {change.measure for change in results.changes} == {"ratio"}


def test_what_the_wells_kept_stands_in_for_a_slight_bound_on_survival(fitted):
    kept = change("survival", 1.6, 1.03, None, "higher", models=(), note="seven times as many")
    assert findings(fitted, changes=[kept])[0] == "Dex lengthens survival. Seven times as many."


def test_close_limits_get_a_further_digit(fitted):
    said = findings(fitted, changes=[change("cycle", 1.182, 1.179, 1.184, "higher")])
    assert "by 18.2% (17.9 to 18.4)" in said[0]


def test_the_headline_fits_a_narrow_terminal_and_loses_no_word(fitted):
    wide, narrow = (summary(fitted, width).partition("ranks first")[0] for width in (None, 60))
    assert max(map(len, narrow.splitlines())) <= 60 < max(map(len, wide.splitlines()))
    assert set(narrow.split()) == set(wide.split())
