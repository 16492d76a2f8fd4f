import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics
from kinetics_core import InputError

DOSES = np.array([0, 0.2, 0.6, 2, 6, 20])
TIMES = np.arange(0, 49, 3.0)
WELLS = [f"{row}{column}" for row in "BCD" for column in range(2, 8)]
DOSE = np.tile(DOSES, 3)
LAYOUT = pd.DataFrame({"well": WELLS, "compound": "X", "concentration (uM)": DOSE})


def course(least=-1.0):
    """Controls double daily. The GR value falls from 1 to `least`, and is halfway at 2 uM."""
    rng = np.random.default_rng(0)
    gr = least + (1 - least) / (1 + DOSE / 2)
    seeded = rng.uniform(8, 14, len(DOSE)) * (gr + 1) ** (TIMES[:, None] / 24)
    return seeded * rng.normal(1, 0.003, seeded.shape)


def incucyte(values, headings=WELLS):
    table = pd.DataFrame(values, columns=headings)
    table.insert(0, "Elapsed", TIMES)
    table.insert(0, "Date Time", "01.02.2024 10:00:00")
    text = table.to_csv(sep="\t", index=False, decimal=",", float_format="%.5f")
    return f"Vessel Name: test\nMetric: Confluence (%)\n\n{text}".encode()


def answers(results, quantity):
    return results.to_frame("answers").query("quantity == @quantity")


def test_a_course_gives_gr50_kt50_and_areas_from_each_wells_baseline(tmp_path):
    results = kinetics.compare(incucyte(course()), layout=LAYOUT, out=tmp_path)
    assert answers(results, "gr50").value.to_numpy()[-3:] == pytest.approx(2 / 3, rel=0.02)
    lc50 = answers(results, "lc50").set_index("time").value
    assert [lc50[24], lc50[48]] == pytest.approx([2, 2 * (2**0.5 - 1)], rel=0.06)
    kt50, area = (answers(results, q).set_index("concentration") for q in ("kt50", "auc"))
    assert kt50.value[6] == pytest.approx(12, rel=0.01) and kt50.low[6] < 12.1 < kt50.high[6] + 0.2
    assert np.isnan(kt50.value[0.2]) and kt50.low[0.2] == 48
    assert area.value[0] == pytest.approx(3 * 24 / np.log(2), rel=0.01)
    saved = kinetics.load(tmp_path / "results.json")
    assert saved.to_frame("reads").equals(results.to_frame("reads"))
    assert set(saved.to_frame("lethal_concentrations").time) == set(lc50.index)


def test_slowed_growth_is_not_called_lethal(tmp_path):
    results = kinetics.compare(incucyte(course(least=0.1)), layout=LAYOUT, out=tmp_path)
    kt50 = answers(results, "kt50")
    assert kt50.value.isna().all() and "slowed" in kt50.note.iloc[-1]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "IC50" in report and "no net loss" in report


def test_images_are_averaged_and_errors_skipped():
    values = course()
    headings = [f": {w}, Image {i}" for i in (1, 2) for w in WELLS]
    headings += [f"{w} (Std Err Img)" for w in WELLS]
    export = incucyte(np.hstack([values * 0.9, values * 1.1, values * 0]), headings)
    assert kinetics.read(export).to_frame().value.tolist() == pytest.approx(
        values.ravel(), abs=1e-4
    )


@pytest.mark.parametrize("form", ["stamped", "list"])
def test_other_shapes_of_a_course_read_alike(form):
    wide = kinetics.read(incucyte(course())).to_frame()
    export = wide.rename(columns={"value": "confluence"})
    if form == "stamped":
        grids = (pd.DataFrame(v.reshape(3, 6), list("BCD"), range(2, 8)) for v in course().round(5))
        export = "\n".join(
            f"Time Stamp:\t1/2/2024\tElapsed:\t{t:g}\thours\n\n" + g.to_csv(sep="\t")
            for t, g in zip(TIMES, grids)
        ).encode()
    found, expected = (kinetics.read(e, layout=LAYOUT) for e in (export, incucyte(course())))
    assert found.to_frame().equals(expected.to_frame()) and found.assay.name == "live-cell"


def test_a_sweep_without_its_time_is_refused():
    sweep = ",1,2,3\nA,1,2,3\nB,1,2,3\n\n"
    with pytest.raises(InputError, match="no time of its own"):
        kinetics.read(f"Cell Index at: 0:00:00\n{sweep}Index 1:00\n{sweep}".encode())


def test_a_plate_map_beside_the_export_is_used(tmp_path):
    def well(name, dose):
        compound = ("X", dose, "µM") if dose else ("DMSO", 0.1, "%")
        item = '<wellItem type="Compound" concentration="{1}" concentrationUnits="{2}">'
        item += '<referenceItem description="{0}"/></wellItem>'
        cells = '<wellItem type="CellType" seedingDensity="5"><referenceItem description="HeLa"/>'
        place = f'row="{"ABCD".index(name[0])}" col="{int(name[1]) - 1}"'
        return f"<well {place}><items>{item.format(*compound)}{cells}</wellItem></items></well>"

    text = f"<plateMap><wells>{''.join(map(well, WELLS, DOSE))}</wells></plateMap>"
    (tmp_path / "run.PlateMap").write_text(text, encoding="utf-8")
    (tmp_path / "run.txt").write_bytes(incucyte(course()))
    data = kinetics.read(tmp_path / "run.txt")
    assert data.conditions == ("X",) and list(data["concentration"][:18]) == list(DOSE)
    with pytest.raises(InputError, match="damaged"):
        kinetics.read(tmp_path / "run.txt", layout=text[:-20].encode())


def test_an_rtca_workbook_counts_time_from_the_effectors(tmp_path):
    from openpyxl import Workbook

    ratios, book = np.array([0, 0.5, 1, 2, 4]), Workbook()
    layout, sweeps = book.active, book.create_sheet("Cell Index")
    layout.title = "Layout"
    layout.append([None, 1, 2, 3, 4, 5])
    for row in "ABC":
        layout.append([row, *(f"A549(4000)\n{f'CAR({4000 * r:g})' * bool(r)}" for r in ratios)])
    rng = np.random.default_rng(0)
    for time in [*range(21), *np.arange(21.5, 60)]:
        sweeps.append([f"Cell Index at: {int(time)}:{60 * (time % 1):02.0f}:00"])
        sweeps.append([None, 1, 2, 3, 4, 5])
        for row, seeded in zip("ABC", (0.8, 1, 1.3)):
            index = seeded * min(time / 5, 1) * 0.5 ** (ratios * max(time - 20, 0) / 20)
            sweeps.append([row, *(index * rng.normal(1, 0.002, 5)).tolist()])
    book.save(tmp_path / "rtca.xlsx")
    results = kinetics.compare(tmp_path / "rtca.xlsx")
    kt50 = answers(results, "kt50")
    assert list(kt50.concentration) == [0.5, 1, 2, 4] and results.study.data.conditions == ("CAR",)
    assert list(kt50.value[1:]) == pytest.approx([20, 10, 5], rel=0.02)
    later = answers(kinetics.compare(tmp_path / "rtca.xlsx", treated_at=10), "kt50")
    assert later.value.iloc[-1] == pytest.approx(15, rel=0.02)


def test_treatments_without_doses_are_followed_too(tmp_path):
    layout = pd.DataFrame({"well": WELLS, "sample": np.where(DOSE == 6, "NK 5:1", "target only")})
    results = kinetics.compare(incucyte(course()), layout=layout[np.isin(DOSE, (0, 6))])
    assert answers(results, "kt50").value.item() == pytest.approx(12, rel=0.02)
    assert answers(results, "percent_cytotoxicity").value.item() == pytest.approx(93.75, abs=0.2)
    assert not results.fits and "Signal / baseline" in results.save(tmp_path).read_text(
        encoding="utf-8"
    )


def tidy(values, times=TIMES):
    columns = {"time (h)": np.repeat(times, len(DOSE)), "concentration": np.tile(DOSE, len(times))}
    return pd.DataFrame(columns | {"well": WELLS * len(times), "value": values.ravel()})


def test_reading_wells_again_adds_no_precision():
    rng, times = np.random.default_rng(2), np.arange(1.0, 7)
    alive = np.ones((6, 1)) / (1 + DOSE / 2)
    same = alive * rng.normal(1, 0.1, len(DOSE)) * rng.normal(1, 0.005, alive.shape)
    followed, once = (kinetics.compare(t) for t in (tidy(same, times), tidy(same[-1], times[-1:])))
    last = answers(followed, "lc50").query("time == 6")
    assert last.low.item() == pytest.approx(answers(once, "lc50").low.item())
    joint = answers(kinetics.compare(tidy(same, times), ["hill-time"]), "lc50")
    assert len(joint) == 6 and (joint.high / joint.low).min() ** 2 > (last.high / last.low).item()
    harvested = tidy(alive * rng.normal(1, 0.1, alive.shape), times)
    assert kinetics.read(harvested).assay.name == "cytotoxicity"


@pytest.mark.parametrize("form", ["tidy", "calculator"])
def test_any_table_with_a_time_0_gives_gr50(form):
    count = 500 * (2 / (1 + DOSE / 2)) ** 3 * np.random.default_rng(0).normal(1, 0.005, len(DOSE))
    table = pd.DataFrame(
        {"drug": np.where(DOSE > 0, "X", "DMSO"), "concentration": DOSE, "time": 72}
    )
    if form == "tidy":
        start = pd.DataFrame({"drug": "DMSO", "concentration": 0, "time": 0, "value": [495, 505]})
        table = pd.concat([table.assign(value=count), start])
    else:
        table = table.assign(cell_count=count, cell_count__ctrl=4000, cell_count__time0=500)[
            DOSE > 0
        ]
    assert answers(kinetics.compare(table), "gr50").value.item() == pytest.approx(2 / 3, rel=0.02)


def test_real_courses_give_results_as_they_are(shared):
    found = answers(kinetics.compare(shared / "ldh/live-cell/incucyte.txt"), "lc50")
    lc50 = found.query("condition == 'PDD00014673' and time == 224").value.item()
    assert lc50 == pytest.approx(13.8, rel=0.1)
    data = kinetics.read(shared / "ldh/live-cell/xcelligence.xlsx")
    assert len(data.conditions) == 12 and set(data["concentration"]) == {0, 500, 1250, 2500}
