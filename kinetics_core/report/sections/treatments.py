"""The report's sections on treatments, doses, combinations, groups and nested fits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs

from ...text.wording import p_cell
from ..document import Chart, Part, Section, Table, Text
from ..prose import treatments as sentences
from ..prose.treatments import (
    FINDINGS,
    Row,
    Verdicts,
    effect,
    grouped,
    half_effect,
    rows_of,
    without_restatements,
)
from .treatment_plots import donor_panels, dose_panels, effect_panels

if TYPE_CHECKING:
    from ...results import Results

_FEW = 3
#: The sections that repeat the changes in one model's own parameters.
_PARAMETERS = ("what-each-treatment-changed", "groups")
#: More charts of one kind than this are folded away.
_OPEN = 6
#: Derived figures beyond this many panels are folded away.
_PANELS = 16
_HOLM = (
    "Intervals are 95%, each on its own. Verdicts are at the 5% level after correction, made apart "
    "for the parameters, the derived figures and the quantities under Answers."
)
#: A chart with a row for more conditions than this could not be read.
_MOST_DRAWN = 120


def sections(results: Results) -> list[Section]:
    """Return a section for each kind of comparison that was made; the first has the headline."""
    # With no fits, the changes say all that the first two would.
    writers = [_treatments, _groups] if results.fits or not results.changes else []
    writers += [_doses, _combinations, _sharing, _nested]
    found = [section for write in writers if (section := write(results))]
    notes = [
        Text(r["note"], "warning" if r["warning"] else "plain")
        for r in rows_of(results, "treatment_notes")
    ]
    if results.changes:
        found = [attrs.evolve(s, folded=s.folded or s.name in _PARAMETERS) for s in found]
    return found + [Section("About the comparisons", notes)] * bool(notes)


def _findings(said: Verdicts, heading: str) -> list[Part]:
    """A few findings stand out as sentences; more are easier to read as a table."""
    if len(said) <= _FEW:
        return [Text(line, "finding") for line in sentences.lines_of(said)]
    return [Table({heading: list(said), "Finding": list(said.values())})]


def _column(rows: Sequence[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


def _p_values(rows: Sequence[Row], name: str) -> list[str | None]:
    return list(map(p_cell, _column(rows, name)))


def _effect_table(
    rows: Sequence[Row], heading: str, title: Callable[[Row], str], extra: dict[str, Any]
) -> Section:
    columns = {
        heading: [title(row) for row in rows],
        "Parameter": _column(rows, "label"),
        **extra,
        "Change (95% interval)": [None if row["effect"] is None else effect(row) for row in rows],
        "p": _p_values(rows, "p_value"),
        "Corrected p": _p_values(rows, "p_adjusted"),
        "Verdict": [": ".join(filter(None, [row["verdict"], row["note"]])) for row in rows],
    }
    marked = [i for i, row in enumerate(rows) if row["verdict"] in FINDINGS]
    return Section("Every test", [Table(columns, _HOLM, marked)], folded=True)


def _effect_chart(name: str, caption: str, rows: Sequence[Row], combined: bool) -> list[Part]:
    rows = without_restatements(rows)
    count = len(grouped(rows, "condition"))
    if count > _MOST_DRAWN or all(row["effect"] is None for row in rows):
        return []
    height = 0.25 + 0.16 * count
    labels = list(grouped(rows, "label"))
    shown = labels[: max(_PANELS, len({r["label"] for r in rows if r["kind"] == "parameter"}))]

    def chart(name: str, first: bool) -> Chart:
        own = [row for row in rows if (row["label"] in shown) == first]
        return Chart(name, caption, partial(effect_panels, own, combined), 4, height, share_y=True)

    more = [chart(f"{name}-more", False)] if len(labels) > len(shown) else []
    return [chart(name, True), Section("More quantities", more, folded=True)]


def _treatments(results: Results) -> Section | None:
    if not (rows := rows_of(results, "treatments")):
        return None
    said, overall = sentences.treatment_verdicts(results), rows_of(results, "overall")
    whole = _test_table(
        overall,
        {"Condition": "condition", "Control": "control"},
        "One set of parameters for a condition and its control, against a set for each.",
    )
    values = {"Control": _column(rows, "control_value"), "Treated": _column(rows, "value")}
    method = (
        f"Each condition is compared with its control under {rows[0]['model']}, by t tests that "
        "allow for the noise of whole wells. They describe this experiment, not the variation "
        "between experiments. A change that is not detected may be as large as its interval."
    )
    caption = "Each condition against its control, with 95% intervals. An empty row has no verdict."
    return Section(
        "Each treatment, in the model's own parameters",
        [
            *[Text(sentences.treatment_headline(results), "finding")] * (len(said) > _FEW),
            *_findings(said, "Condition"),
            Text(method),
            *_effect_chart("treatment-effects", caption, rows, False),
            _effect_table(rows, "Condition", sentences.treatment_title, values),
            *[Section("Any difference at all", [whole], folded=True)] * bool(overall),
        ],
        name="what-each-treatment-changed",
    )


def _doses(results: Results) -> Section | None:
    if not (rows := rows_of(results, "half_effects")):
        return None
    curves, charts = grouped(rows, "series"), []
    for i, (series, points) in enumerate(
        grouped(without_restatements(rows_of(results, "doses")), "series").items()
    ):
        if len({row["dose"] for row in points}) < 3:  # One dose says no more than its effect does.
            continue
        caption = f"Each parameter against the dose of {series}; undetermined values are left out."
        charts.append(
            Chart(f"doses-{i + 1}", caption, partial(dose_panels, points, curves[series]))
        )
    columns = {
        "Drug": _column(rows, "series"),
        "Parameter": _column(rows, "label"),
        "Half-effect dose (95% interval)": [row["note"] or half_effect(row) for row in rows],
        "Untreated": _column(rows, "untreated_value"),
        "Plateau": _column(rows, "plateau"),
        "Hill slope": _column(rows, "hill_slope"),
        "Holm p, any dependence": _p_values(rows, "p_adjusted"),
    }
    caption = (
        "A Hill curve is fitted to each parameter in its own unit. The half-effect dose takes it "
        "halfway from untreated to the plateau. The slope is taken as 1 with three doses and a "
        "control, and is fitted with more."
    )
    table = Table(columns, caption, [i for i, row in enumerate(rows) if not row["note"]])
    more = [Section("More drugs", charts[_OPEN:], folded=True)] * (len(charts) > _OPEN)
    return Section(
        "Doses",
        [
            *_findings(sentences.dose_verdicts(results), "Drug"),
            *charts[:_OPEN],
            *more,
            Section("Every curve", [table], folded=True),
        ],
    )


def _combinations(results: Results) -> Section | None:
    if not (rows := rows_of(results, "combinations")):
        return None
    method = (
        "Each combination is tested against the sum of its drugs' single effects. Effects on "
        "positive quantities are summed on the log scale, so that their ratios multiply; the "
        "others are summed as differences. The changes given are departures from that sum."
    )
    extra = {
        column.title(): [None if r[column] is None else sentences.change(r, column) for r in rows]
        for column in ("expected", "observed")
    }
    caption = (
        "Each combination's effect against the control. Its bar is the 95% interval of the "
        "departure from the expected effect, so it includes the single drugs' uncertainty."
    )
    return Section(
        "Combinations against their single drugs",
        [
            *_findings(sentences.combination_verdicts(results), "Combination"),
            Text(method),
            *_effect_chart("combinations", caption, rows, True),
            _effect_table(rows, "Combination", lambda row: row["condition"], extra),
        ],
    )


def _groups(results: Results) -> Section | None:
    if not (rows := rows_of(results, "groups")):
        return None
    method = (
        f"Groups are compared under {rows[0]['model']} with the donor as the unit: a donor's "
        "repeat series are averaged, and a donor who is in both groups is paired. Means of "
        "positive quantities are geometric."
    )
    charts = [
        Chart(
            f"groups-{i + 1}",
            f"One point per donor{f' ({arm})' if arm else ''}; undetermined values are left out.",
            partial(donor_panels, donors, rows),
        )
        for i, (arm, donors) in enumerate(
            grouped(without_restatements(rows_of(results, "donors")), "treatment").items()
        )
    ]
    extra = {
        "Reference": _column(rows, "reference_value"),
        "Group": _column(rows, "value"),
        "Donors": [
            f"{row['reference_donors']} and {row['donors']}"
            + (f", {row['paired_donors']} paired" if row["paired_donors"] else "")
            for row in rows
        ],
    }
    table = _effect_table(rows, "Groups", sentences.group_title, extra)
    return Section(
        "Groups, in the model's own parameters",
        [*_findings(sentences.group_verdicts(results), "Groups"), Text(method), *charts, table],
        name="groups",
    )


def _test_table(rows: Sequence[Row], names: dict[str, str], caption: str) -> Table:
    columns = {
        **{heading: _column(rows, name) for heading, name in names.items()},
        "Restrictions": _column(rows, "restrictions"),
        "Likelihood ratio": _column(rows, "likelihood_ratio"),
        "p (ratio)": _p_values(rows, "p_likelihood_ratio"),
        "F": _column(rows, "f"),
        "p (F)": _p_values(rows, "p_f"),
        "Holm p (F)": _p_values(rows, "p_adjusted"),
        "Verdict": _column(rows, "verdict"),
    }
    return Table(
        columns, caption, [i for i, r in enumerate(rows) if r["verdict"] != "not detected"]
    )


def _sharing(results: Results) -> Section | None:
    if not (rows := rows_of(results, "sharing")):
        return None
    caption = "The joint fit against one in which each condition has its own value of these."
    table = _test_table(rows, {"Shared": "shared"}, caption)
    lines = [Text(line, "finding") for line in sentences.sharing_lines(results)[:1]]
    return Section("Test of the sharing", [*lines, table])


def _nested(results: Results) -> Section | None:
    if not (rows := rows_of(results, "nested")):
        return None
    caption = (
        "Each model against a special case of it. Restrictions that lie on a bound are allowed "
        "for by a mixture of distributions; parameters that vanish with them count in full."
    )
    names = {"Condition": "condition", "Model": "model", "Special case": "nested_model"}
    lines = [Text(line) for line in sentences.nested_lines(results)]
    return Section("Nested models", [*lines, _test_table(rows, names, caption)], folded=True)
