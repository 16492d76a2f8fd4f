import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kinetics_registry as kinetics
from kinetics_core import InputError
from kinetics_plugins.cytotoxicity.plates.labels import read_labels

DOSES = 0.05 * 3.0 ** np.arange(7)
ALIVE = 1 / (1 + (DOSES / 2) ** 1.5)
DRUG = [f"dox {dose:g} nM" for dose in DOSES]


def grid(cells, corner=""):
    frame = pd.DataFrame(cells, list("ABCDEFGH")[: len(cells)], range(1, len(cells[0]) + 1))
    return frame.to_csv(index_label=corner).encode()


def triplicate(means, noise=0.004):
    return np.add(means, np.random.default_rng(1).normal(0, noise, (3, len(means)))).round(4)


def compared(wells, **options):
    export, layout = grid(triplicate(list(wells.values()))), grid([list(wells)] * 3)
    return kinetics.compare(export, layout=layout, **options)


def answer(results, quantity, condition=None, **at):
    (found,) = (
        a
        for a in results.answers
        if a.quantity == quantity
        and condition in (None, a.condition)
        and all(getattr(a, name) == value for name, value in at.items())
    )
    return found


RELEASED = dict(zip(DRUG, 1.5 - 1.2 * ALIVE))
VIABLE = dict(zip(DRUG, 0.1 + ALIVE))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("0.5% DMSO", ("control", None)),
        ("Vehicle (0.1 % EtOH)", ("control", None)),
        ("neg. ctrl", ("control", None)),
        ("Targets alone", ("control", None)),
        ("2% (v/v) Triton-X100", ("lysis", None)),
        ("Positive control (Triton X-100, 1%)", ("lysis", None)),
        ("Target Cell Maximum LDH Release", ("lysis", None)),
        ("SDS 0.2%", ("lysis", None)),
        ("10% DMSO", ("positive", None)),
        ("medium + lysis buffer", ("volume", None)),
        ("Culture medium background", ("blank", None)),
        ("E:T = 5", (None, 5)),
        ("NK92_1:2", (None, 0.5)),
        ("10:01:00", (None, 10)),
        ("Mock 2,5:1", (None, 2.5)),
        ("NK alone (E:T 8:1)", ("effector", 8)),
        ("Effector cells only 4:1", ("effector", 4)),
        ("4:0", ("effector", 4)),
        ("dox 1 uM no cells", ("substance", None)),
        ("isotype control", (None, None)),
        ("TOX 4", (None, None)),
    ],
)
def test_labels_are_read_as_people_write_them(label, expected):
    found = read_labels([label, "NK 1:1"])[label]
    assert (found.role, found.ratio) == expected


@settings(max_examples=60)
@given(st.lists(st.text("ET:/10.,% uM()+-only", max_size=14), max_size=5))
def test_any_label_can_be_split(labels):
    assert read_labels(labels).keys() == set(labels)


@pytest.mark.parametrize(
    "wells",
    [
        RELEASED | {"0.2% DMSO": 0.3, "Saponin 0.5%": 1.5},
        RELEASED | {"medium": 0.3, "pos ctrl": 1.5},
        VIABLE | {"DMSO (0.5%)": 1.1, "Triton 1%": 0.1},
        VIABLE | {"untreated": 1.1, "positive control": 0.4, "media": 0.1},
        VIABLE | {"DMSO 0.1%": 1.1, "DMSO 10%": 0.12, "blank": 0.1, "H2O2 0.3%": 0.2},
        {f"dox {d:g}": v for d, v in zip(DOSES, ALIVE)} | {"PBS": 1.0},
    ],
)
def test_the_readings_say_which_way_up_a_plate_is(wells):
    assert answer(compared(wells), "lc50").value == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize(
    ("wells", "roles"),
    [
        (RELEASED | {"vehicle": 0.3, "Tx": 1.5}, {"Tx": "lysis"}),
        (VIABLE | {"blank": 0.1, "NT": 1.1}, {"NT": "control"}),
        (
            VIABLE | {"positive control": 1.1, "negative control": 0.1},
            {"positive control": "control", "negative control": "blank"},
        ),
        (dict(zip(DRUG, ALIVE)) | {"medium only": 1.0}, {"medium only": "control"}),
    ],
)
def test_an_unclear_role_is_asked_for(wells, roles):
    with pytest.raises(InputError, match="--role") as error:
        compared(wells)
    assert next(iter(roles)) in str(error.value)
    assert answer(compared(wells, role=roles), "lc50").value == pytest.approx(2, rel=0.03)


SCREEN = {"blank": 0.1, "low control": 0.4, "high control": 1.7, "toxin": 1.0}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"LDH positive control": 2.2}, 100 * 0.6 / 1.3),
        ({"volume control": 0.2}, 100 * 0.6 / 1.2),
        ({"toxin substance control": 0.3}, 100 * 0.4 / 1.3),
        ({"high control": 0.1, "low control": 1.3}, 25),
    ],
)
def test_a_kits_controls_enter_its_formula(more, expected):
    results = compared(SCREEN | more)
    assert answer(results, "percent_cytotoxicity", "toxin").value == pytest.approx(expected, abs=1)
    assert {change.control for change in results.changes} == {"low control"}


def test_a_substance_that_inhibits_ldh_is_named():
    results = compared(SCREEN | {"LDH standard": 1.1, "toxin substance control II": 0.6})
    assert any("50% of the LDH standard" in n and "interferes" in n for n in results.notes)


RATIOS = np.array([1.0, 3, 9, 27])
LYSED = RATIOS / (RATIOS + 6)
TARGETS = {"K562 spontaneous": 0.35, "K562 max": 1.35}
MIXED = {f"NK {r:g}:1": 0.35 + 0.03 * r + own for r, own in zip(RATIOS, LYSED)}
ALONE = {f"NK only {r:g}:1": 0.15 + 0.03 * r for r in RATIOS}


@pytest.mark.parametrize(
    "more", [ALONE | {"blank": 0.15}, ALONE, {"NK only 27:1": 0.96, "blank": 0.15}]
)
def test_effectors_own_release_is_subtracted(more):
    results = compared(TARGETS | MIXED | more, targets=5000)
    for ratio, lysed in zip(RATIOS, LYSED):
        found = answer(results, "percent_cytotoxicity", concentration=ratio)
        assert found.value == pytest.approx(100 * lysed, abs=1) and found.low < found.value
    assert answer(results, "lc50").value == pytest.approx(6, rel=0.04)
    assert answer(results, "lytic_units").value == pytest.approx(1e7 / (5000 * 1.5), rel=0.05)


def test_each_mixture_finds_its_own_targets_and_effectors():
    raji = {"Raji only": 0.5, "Raji max": 2.5}
    raji |= {f"NK + Raji {r:g}:1": 0.5 + 0.03 * r + 2 * r / (r + 12) for r in RATIOS}
    k562 = {name.replace("NK", "T + K562"): value for name, value in MIXED.items()}
    wells = {"blank": 0.15} | TARGETS | raji | k562 | ALONE
    results = compared(wells)
    assert answer(results, "lc50", "NK + Raji").value == pytest.approx(12, rel=0.04)
    assert answer(results, "lc50", "T + K562").value == pytest.approx(6, rel=0.04)
    assert any("T + K562 alone" in note for note in results.notes)


def test_effector_wells_without_a_ratio_are_asked_about():
    with pytest.raises(InputError, match="NK only 10:1"):
        compared(TARGETS | MIXED | {"effectors only": 0.96, "blank": 0.15})


def test_scatter_among_the_effector_wells_widens_the_interval():
    wells = TARGETS | MIXED | ALONE | {"blank": 0.15}
    steady = triplicate(list(wells.values()))
    noisy = steady + np.outer([-0.05, 0, 0.05], [name in ALONE for name in wells])
    narrow, wide = (
        answer(kinetics.compare(grid(v), layout=grid([list(wells)] * 3)), "lc50")
        for v in (steady, noisy)
    )
    assert wide.value == pytest.approx(narrow.value, rel=1e-3)
    assert wide.high - wide.low > 3 * (narrow.high - narrow.low)


def test_the_errors_of_specific_lysis_are_those_of_the_kits_formula():
    wells = TARGETS | MIXED | ALONE | {"blank": 0.15}
    values = np.array(list(wells.values())) + np.array([[-0.02], [0], [0.02]])
    results = kinetics.compare(grid(values), layout=grid([list(wells)] * 3))
    fit = results.by_condition["NK"][0].fit
    span = max(TARGETS.values()) - min(TARGETS.values())
    dose, covariance = fit.data["concentration"], fit.data.assay.covariance(fit)
    for ratio, lysed in zip(RATIOS, LYSED):
        slopes = ((dose == ratio) - (1 - lysed) * (dose == 0)) / 3
        # Mixture, effectors and blank count in full, and the two target controls in part.
        variance = (3 + lysed**2 + (1 - lysed) ** 2) * 0.02**2 / 3 / span**2
        assert slopes @ covariance @ slopes == pytest.approx(variance, rel=1e-3)
        found = answer(results, "percent_cytotoxicity", concentration=ratio)
        assert 2 < (found.high - found.value) / 100 / variance**0.5 < 2.3


def test_a_table_of_percent_lysis_by_ratio_needs_no_controls():
    values = triplicate(100 * LYSED, 0.5).ravel()
    results = kinetics.compare(pd.DataFrame({"E:T": np.tile(RATIOS, 3), "value": values}))
    assert answer(results, "lc50").value == pytest.approx(6, rel=0.03)
    top = answer(results, "percent_cytotoxicity", concentration=27)
    assert top.value == pytest.approx(values[3::4].mean())


def test_a_printed_killing_table_gives_the_same_answers():
    first = compared(TARGETS | MIXED | ALONE)
    again = kinetics.compare(first.study.data.to_frame())
    assert answer(again, "lc50").low == pytest.approx(answer(first, "lc50").low)


def two_lines():
    alive = [[1, *(1 / (1 + (DOSES / half) ** 1.5))] for half in (1, 4)]
    return np.vstack([triplicate(level * np.array(a)) for level, a in zip((1, 2), alive)])


def test_a_further_grid_is_a_factor_with_its_own_controls():
    lines = grid([["HeLa"] * 8] * 3 + [["A549"] * 8] * 3, "cell line")
    results = kinetics.compare(grid(two_lines()), layout=lines + grid([["DMSO", *DRUG]] * 6))
    assert [f.heading for f in results.study.data.factors] == ["cell line"]
    assert answer(results, "lc50", "A549").value == pytest.approx(4, rel=0.03)
    assert answer(results, "lc50", "HeLa").value == pytest.approx(1, rel=0.03)


def test_a_map_is_painted_over_raw_readings():
    export = grid(two_lines())
    layout = kinetics.read(export).to_frame()[["well"]]
    dose = np.tile([0, *DOSES], 6)
    layout = layout.assign(
        role=np.where(dose > 0, "sample", "control"), concentration=dose, time=24
    )
    layout = layout.assign(
        condition=np.where(dose > 0, "dox", ""), serum=["low"] * 24 + ["high"] * 24
    )
    results = kinetics.compare(export, layout=layout)
    assert answer(results, "lc50", "high", time=24).value == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("form", ["bare", "pairs", "bare map"])
def test_readings_and_maps_need_no_labels(form):
    wells = VIABLE | {"vehicle": 1.1, "blank": 0.1}
    values, names = triplicate(list(wells.values())), [list(wells)] * 3
    export, layout = grid(values), grid(names)
    expected = kinetics.read(export, layout=layout).observed
    if form == "bare":
        export = ("OD 570\n" + pd.DataFrame(values).to_csv(header=False, index=False)).encode()
    elif form == "pairs":
        export = kinetics.read(export).to_frame().to_csv(header=False, index=False).encode()
    else:
        layout = pd.DataFrame(names).to_csv(header=False, index=False).encode()
    assert list(kinetics.read(io.BytesIO(export), layout=layout).observed) == list(expected)


def test_z_prime_an_edge_and_an_outlying_well_are_found():
    means = np.tile([0.3, 1.5, *np.linspace(0.5, 1.3, 10)], (8, 1))
    sound = means * np.random.default_rng(0).normal(1, 0.02, means.shape)
    spoilt = sound * np.array([0.85, *[1] * 6, 0.85])[:, None]
    spoilt[3, 6] *= 1.8
    layout = grid([["untreated", "lysis", *(f"S{i}" for i in range(10))]] * 8)
    good, bad = (kinetics.compare(grid(v), layout=layout, intervals=False) for v in (sound, spoilt))
    (low, high), quality = sound[:, :2].T, good.to_frame("plate_quality").iloc[0]
    expected = 1 - 3 * (low.std(ddof=1) + high.std(ddof=1)) / (high - low).mean()
    assert quality.z_prime == pytest.approx(expected)
    assert not any("Edge" in note or "outlying" in note for note in good.notes)
    quality = bad.to_frame("plate_quality").iloc[0]
    assert quality.edge_effect == pytest.approx(-15, abs=2) and quality.outlying == "D7"
    assert sum("Edge" in note or "D7" in note for note in bad.notes) == 2
