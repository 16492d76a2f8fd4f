"""Cyton blocks, the Cyton fitter and the cohort template."""

import csv

import pytest

SOLVER = "Input for CytonSolver"
_ = None


def block(name, times=(0, 0, 24.25), first=100):
    return [
        [name, *times],
        *([_, *(first + 10 * g + i for i in range(len(times)))] for g in range(3)),
    ]


def solver(*blocks):
    return {
        "summary": block("ignored"),
        SOLVER: [["A note"], *(r for b in blocks for r in [*b, []])],
    }


def cohort(samples, gated=1):
    labels = {3: "last generation", 6: "number of beads", 10: "(without repeating)"}
    rows = [[labels.get(r), *[_] * 8] for r in range(13)]
    rows[0] = ["format", "HL-SEP-2016", _, "time, hrs", "name", "beads", "cells", "gen0", "gen1"]
    rows[3][1], rows[6][1], rows[7][1], rows[11][0], rows[12][0] = 1, 1000, gated, "WT", 0.1
    for row, sample in zip(rows[1:], samples):
        row[3:] = sample
    return {"Sheet1": rows}


def test_every_public_workbook_reads_as_its_csv(shared, table):
    workbooks = sorted((shared / "counts").glob("*.xlsx"))
    assert workbooks
    for path in workbooks:
        with path.with_suffix(".csv").open() as file:
            rows = list(csv.DictReader(file))
        found = table(path)
        assert found["notes"] == ""
        for name, kind in zip(rows[0], (str, float, str, int, float)):
            assert found[name] == [kind(row[name]) for row in rows], (path.name, name)


def test_every_solver_sheet_is_read_but_for_copies_and_empty_ones(book, table):
    first, second = (solver(block("A", first=n))[SOLVER] for n in (100, 500))
    sheets = {"WT": first, "KO": second, "WT (2)": first, "new": [["A note"]]}
    found = table(book({f"{SOLVER} {name}": rows for name, rows in sheets.items()}))
    assert dict(zip(found["condition"][::9], found["count"][::9])) == {"WT": 100, "KO": 500}
    assert "copies of another" in found["notes"]


def test_every_cohort_template_is_read(book, table):
    sheets = {
        name: cohort([[24, "WT", 1000, _, n, 5], [24, 0.1, 1000, _, n, 6]])["Sheet1"]
        for name, n in (("CD4", 70), ("CD8", 90))
    }
    found = table(book(sheets))
    assert found["condition"][::2] == ["WT, CD4", "0.1, CD4", "WT, CD8", "0.1, CD8"]
    assert found["count"] == [70, 5, 70, 6, 90, 5, 90, 6]


def test_blocks_differ_in_width_and_keep_apart_under_one_name(book, table):
    found = table(book(solver(block("A  "), block("A", [48], 500))))
    assert found["condition"] == ["A"] * 9 + ["A (2)"] * 3
    assert found["time"][::3] == [0, 0, 24.25, 48]
    assert found["replicate"][::3] == ["1", "2", "1", "1"]
    assert found["count"] == [100, 110, 120, 101, 111, 121, 102, 112, 122, 500, 510, 520]
    assert "also named 'A'" in found["notes"]


@pytest.mark.parametrize("generation", [0, 1, 2])
def test_a_wholly_empty_generation_is_missing(book, table, generation):
    gapped = block("B")
    gapped[1 + generation] = []
    found = table(book(solver(block("A"), gapped, block("C"))))
    assert found["count"][9:12] == [_ if g == generation else 100 + 10 * g for g in range(3)]


def test_remarks_and_working_beside_blocks_are_named_and_skipped(book, table):
    noisy = block("A")
    noisy[1] += ["check gating", _, 303]
    noisy[2][0] = "Gen 1"
    found = table(book(solver([*noisy, ["Total", 330, 333, 336]], [["repeat in May"]], block("B"))))
    assert found["count"] == table(book(solver(block("A"), block("B"))))["count"]
    assert "cell E3 ('check gating')" in found["notes"]


@pytest.mark.parametrize(
    "row, column, value, words",
    [
        (0, 2, _, "cell C2: time is empty, above a column of counts"),
        (0, 0, _, "before any name"),
        (2, 1, -5, "cell B4: count is -5"),
        (2, 3, "lost", "cell D4: count is 'lost'"),
    ],
)
def test_a_broken_block_names_its_cell(book, refusal, row, column, value, words):
    broken = block("A")
    broken[row][column] = value
    assert words in refusal(book(solver(broken)))


def test_a_label_beside_counts_does_not_start_a_condition(book, refusal):
    rows = [["A", 0, 24], [_, 9000, 8000], ["odd", 7000, 6000], [_, 10, 20]]
    assert "looks like counts" in refusal(book(solver(rows)))


def test_blocks_saved_as_csv_are_recognised(text, table):
    found = table(text("CpG;0;1,5 d\n;5;4\n;0;2,5\n;0;1\n"))
    assert (found["time"][::3], found["count"]) == ([0, 36], [5, 0, 0, 4, 2.5, 1])


def test_dead_cells_are_matched_by_name_and_time(book, table, refusal):
    live = block(5000) + block(0, first=200)
    found = table(book({"live": live, "dead": block("0", [24.25], 7)}))
    assert found["condition"][::9] == ["5000", "0"]
    assert found["dead"] == [_] * 15 + [7, 17, 27]
    assert "Did you mean '5000'" in refusal(book({"live": live, "dead": block(500)}))
    assert "no live counts" in refusal(book({"live": live, "dead": block(0, [30])}))
    assert "dead" not in table(book({"live": live, "dead": [[0, 24], [_, 0]]}))


SAMPLES = [[0, "0.1", 500, 9, 4, 0], [_, "WT ", 250, 9, 5, _], [24, 0.1, 100, 9, 1, 2]]


@pytest.mark.parametrize("gated", [1, 0.5])
def test_the_cohort_template_scales_by_beads(book, table, gated):
    found = table(book(cohort(SAMPLES, gated)))
    assert (found["condition"][::2], found["time"][::2]) == (["WT", "0.1", "0.1"], [0, 0, 24])
    assert found["count"] == [20 * gated, _, 8 * gated, 0, 10 * gated, 20 * gated]


def test_a_moved_template_reads_the_same(book, table):
    rows = cohort(SAMPLES)["Sheet1"]
    rows[7][0] = "prop. beads gated"
    moved = [["Title"], *rows[:2], [], *rows[2:]]
    found = table(book({"Sheet1": [[_, *row] for row in moved]}))
    assert found == table(book(cohort(SAMPLES)))


def test_a_cohort_sample_is_never_dropped(book, refusal):
    message = refusal(
        book(cohort([[0, "W T", 1, 9, 4, 0], [_, _, 1, 9, 4, 0], [_, "WT", 0, 9, 4, 0]]))
    )
    assert "row 2: 'W T' is not among the conditions" in message
    assert "nearest is 'WT'" in message
    assert "row 3: this sample has counts but no name" in message
    assert "cell F4: bead count is 0" in message
