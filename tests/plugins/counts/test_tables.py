"""Tidy and wide tables."""

import pytest

HEADER = "condition,time,replicate,generation,count\n"


def test_names_stay_text_and_the_output_reads_back(text, table, run):
    names = ["NA", "1e3", "007", "=1+1", "<script>", "../a", "-IL2", "SD"]
    rows = "".join(f"{n},0.1,1,0,0.30000000000000004\n{n},0.1,1,1,\n" for n in names)
    _, printed, _ = run("read", text(HEADER + rows))
    again = text(printed, "again.csv")
    assert run("read", again)[1] == printed
    assert table(again)["condition"][::2] == names
    assert table(again)["count"] == [0.1 + 0.2, None] * len(names)


def test_all_problems_are_told_at_once(text, refusal):
    rows = "a,0,1,0,-3\na,0,1,1,many\na,,1,2,1\na,0,1,1.5,1\na,0,1,0,4\na,0,1,99,4\n,0,1,0,inf\n"
    message = refusal(text(HEADER + rows))
    for words in [
        "counts.csv, line 2: count is -3; counts cannot be negative.",
        "line 3: count is 'many'",
        "line 4: time is empty",
        "line 5: generation is 1.5",
        "line 6: condition a, time 0, replicate 1, generation 0 duplicates line 2",
        "line 7: generation is 99",
        "line 8: condition is empty",
        "line 8: count is 'inf'",
    ]:
        assert words in message


def test_repeats_are_numbered_and_generation_labels_understood(text, table):
    found = table(text("day,generation,count\n1,Gen 0,1\n1,5+,NA\n1,undivided,3\n1,>4,4\n"))
    assert found["replicate"] == ["1", "1", "2", "2"]
    assert (found["generation"], found["time"]) == ([0, 5, 0, 5], [24] * 4)
    assert "read as missing on line 3" in found["notes"]


@pytest.mark.parametrize(
    "heading, cell", [("Time (days)", 1.5), ("time_min", 2160), ("time", "36 h"), ("t", "Day 1.5")]
)
def test_times_become_hours(text, table, heading, cell):
    assert table(text(f"{heading},generation,count\n{cell},0,1\n"))["time"] == [36]


def test_an_empty_last_generation_stays_the_pooled_one(text, registry):
    data = registry.read(text("time,G0,G1,G2\n0,5,1,\n24,4,2,\n"))
    assert set(data["generation"][data["pooled"]]) == {2}


@pytest.mark.parametrize("content", ["time,generation,count\n0,1,5\n0,2,6", "time,G1,G2\n0,5,6"])
def test_generations_from_one_are_asked_about(text, table, refusal, content):
    path = text(content)
    assert "--first-generation" in refusal(path)
    assert table(path, first_generation=0)["count"] == [5, 6]
    assert table(path, first_generation=1)["count"] == [None, 5, 6]


@pytest.mark.parametrize(
    "content, words",
    [
        ("time,generation,amount\n0,0,many", "no column is headed 'count'"),
        ("time (years),generation,count\n0,0,1", "unit"),
        ("time,generation,count,count\n0,0,1,2", "2 columns are headed 'count'"),
        ("time,generation,count\n0,0,1\n0,1+,1\n0,2,1", "later generations"),
        (HEADER + "CpG,0,1,0,1\ncpg,0,1,1,1", "only in letter case"),
        ("time,Gen 0,G0,Gen 1\n0,1,2,3", "second column for generation 0"),
        ("time,total,G0 %,G1 %\n0,,60,40", "total is empty"),
        ("time,total,G0 %,G1 %\n0,10,90,40", "add up to 130"),
        ("time,total,G0,G1\n0,900,100,0\n1,900,60,40\n2,900,90,40", "line 4: the percentages"),
    ],
)
def test_a_doubtful_table_gets_a_message(text, refusal, content, words):
    assert words in refusal(text(content))


@pytest.mark.parametrize(
    "content",
    [
        "time,Gen 0,G1,Div 2,3+\n24,1000,500,300,200",
        "time,0,1,2,3+\n24,1000,500,300,200",
        "time,Total,G0,G1,G2,G3\n24,2000,1000,500,300,200",
        "time,Total,G0,G1,G2,G3\n24,2000,50,25,15,10",
        "time,Total,G0,G1,G2,G3\n24,2000,0.5,0.25,0.15,0.1",
        "time;Cells;G0;G1;G2;G3\n24;2000;50,0%;25 %;15%;10%",
        "time,total (x10^3),% Gen 3,% Gen 2,% Gen 1,% undivided\n24,2,10,15,25,50",
        ",time,"
        + ",".join(f"Live/CD8/Gen {g} | Count,Live/CD8/Gen {g} | Freq. of Parent" for g in range(4))
        + "\na.fcs,24,1000,50,500,25,300,15,200,10\nMean,,1000,50,500,25,300,15,200,10",
        "time,generation,percent,total\n24,0,50,2000\n24,1,25,2000\n24,2,15,2000\n24,3,10,2000",
    ],
)
def test_counts_and_percentages_give_the_same_cells(text, table, content):
    found = table(text(content))
    assert (found["generation"], found["time"]) == ([0, 1, 2, 3], [24] * 4)
    assert found["count"] == pytest.approx([1000, 500, 300, 200])


def test_sample_names_are_conditions_only_if_they_recur(text, table):
    recurring = table(text("sample,time,G0,G1\nWT,0,1,2\nKO,0,3,4\nWT,9,5,6\nKO,9,7,8"))
    assert recurring["condition"][::2] == ["WT", "KO", "WT", "KO"]
    plate = table(text("well,time,G0,G1\nA1,0,1,2\nA2,0,3,4\nA1,9,5,6\nA2,9,7,8"))
    assert (set(plate["condition"]), plate["replicate"][::2]) == ({"all"}, ["1", "2", "1", "2"])
    files = table(text("sample,time,G0,G1\nb.fcs,0,1,2\na.fcs,0,3,4\nc.fcs,9,5,6"))
    assert (set(files["condition"]), files["replicate"][::2]) == ({"all"}, ["1", "2", "1"])


def test_dead_sd_and_the_columns_of_peaks_are_read(text, table):
    found = table(text("time,generation,count,dead,sd,relative,flag\n0,0,9,2,3,yes,few events"))
    assert (found["dead"], found["sd"], found["relative"]) == ([2], [3], [1])
    assert "few events" in found["notes"]
    assert table(text("time,G0,G1,Dead G0,Dead G1\n0,1,2,3,4"))["dead"] == [3, 4]
