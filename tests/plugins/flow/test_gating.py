import numpy as np
import pytest

from kinetics_core import InputError
from kinetics_plugins.flow.gating.kinds import BEAD, DEAD, DEBRIS, FORWARD_OFF_SCALE, LIVE
from kinetics_plugins.flow.wells import AnalysedWells, petersen


def tally(registry, sheet, **options):
    reader = {"use": "sample-sheet", "dye": "CTV", **options}
    return AnalysedWells.of(registry.read(sheet, reader=reader)).tally


def test_automatic_gates_find_each_population(registry, harvest):
    found = tally(registry, harvest(sampled=1, beads_added=1000, sheet={"beads_added": 2000}))
    assert found[:, LIVE] == pytest.approx([3000, 5000], abs=12)
    assert found[:, DEAD] == pytest.approx([300, 300], abs=8)
    assert found[:, BEAD] == pytest.approx([1000, 1000], abs=2)


def test_files_that_are_already_gated_lose_nothing(registry, harvest):
    found = tally(registry, harvest(dead=(0,), debris=0, beads_added=0))
    assert found.tolist() == [[0, 0, 3000, 0], [0, 0, 5000, 0]]


def test_drawn_gates_replace_the_automatic_ones(registry, harvest):
    corners = [[28e3, 12e4], [42e3, 12e4], [42e3, 19e4], [28e3, 19e4]]
    found = tally(
        registry,
        harvest(sampled=1, beads_added=1000),
        cells="all",
        beads={"x": "FSC-A", "y": "SSC-A", "polygon": corners},
        dead={"Viability": [3000, None]},
    )
    assert found[:, BEAD].tolist() == [1000, 1000] and not found[:, DEBRIS].any()
    assert (found[:, LIVE] > [3400, 5700]).all()


def test_petersen_errors_match_repeated_sampling():
    rng = np.random.default_rng(0)
    cells, beads = rng.binomial(20_000, 0.4, 4000), rng.binomial(3000, 0.4, 4000)
    total, error = petersen(cells, beads, np.array(3000.0))
    assert total.mean() == pytest.approx(20_000, rel=2e-3)
    assert error.mean() == pytest.approx(total.std(), rel=0.05)


@pytest.mark.parametrize(
    ("options", "words", "message"),
    [
        ({}, ["--dye", "CFSE"], "a.fcs has no channel named 'CFSE'. Its channels are: FSC-A"),
        ({}, [], "--dye"),
        ({}, ["--dye", "CTV", "--cells", "FSC-A > 1e7"], "a.fcs: the cells gate is empty"),
        ({}, ["--dye", "CTV", "--cells", "big"], "The cells gate, 'big', is not understood"),
        ({}, ["--dye", "CTV", "--undivided", "3"], "far from the cells"),
        ({"beads_added": 0, "sheet": {"beads_added": 900}}, ["--dye", "CTV"], "a.fcs: no beads"),
        ({"sheet": {"beads_added": 900}}, ["--dye", "CTV"], "only 900 beads were added"),
        ({"sheet": {"file": ["a.fcs", "c.fcs"]}}, ["--dye", "CTV"], "line 3: file is 'c.fcs'"),
        ({"sheet": {"total": [10, -1]}}, ["--dye", "CTV"], "line 3: total is"),
    ],
)
def test_mistakes_are_named(run, harvest, options, words, message):
    code, out, err = run("peaks", harvest(**options), *words)
    assert (code, out) == (2, "") and message in err


def test_one_well_without_beads_is_named(registry, harvest):
    without = (harvest(beads_added=0).parent / "b.fcs").read_bytes()
    sheet = harvest(sheet={"beads_added": 10_000})
    (sheet.parent / "b.fcs").write_bytes(without)
    with pytest.raises(InputError, match=r"b\.fcs: no beads"):
        registry.read(sheet, dye="CTV")


def test_the_checksum_covers_the_event_files(registry, harvest):
    first = registry.read(harvest(), dye="CTV").origin
    second = registry.read(harvest(live=(2000, 2000)), dye="CTV").origin
    assert first.checksum != second.checksum and len(first.paths) == 3


def test_sparse_debris_on_the_cells_slope_is_removed():
    from kinetics_plugins.flow.gating.scatter import Plane, find_populations

    rng, cell = np.random.default_rng(1), np.arange(10_500) < 10_000
    events = {
        name: np.where(cell, rng.normal(1, 0.2, len(cell)), rng.exponential(0.15, len(cell)))
        for name in "xy"
    }
    dye = np.where(cell, rng.lognormal(10, 0.15, len(cell)), 50)
    events |= {"dye": dye, FORWARD_OFF_SCALE: np.zeros(len(cell), dtype=bool)}
    found = find_populations(Plane.covering(events, ("x", "y")), events, "dye", 0 * dye, False)
    debris = found.debris.holds(events)
    assert found.beads is None and debris[cell].mean() < 0.01 and debris[~cell].mean() > 0.92
