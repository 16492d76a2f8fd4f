import json
from pathlib import Path

import pytest

HEADER = "time,generation,count\n"


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ("", ["bad.csv", "empty"]),
        (HEADER + "0,0,5\n24,0,-3\n", ["bad.csv", "3", "-3", "negative"]),
        (HEADER + "0,0,5\n24,0,many\n", ["bad.csv", "3", "many", "number"]),
        (HEADER + "0,0,5\n24,0,3\n", ["too few points", "fix parameters"]),
        ("colour,size\nred,1\n", ["bad.csv", "not recognised"]),
    ],
)
def test_a_bad_table_exits_with_2(run, folder, content, phrases):
    Path("bad.csv").write_text(content)
    code, out, err = run("fit", "bad.csv", "--model", "cyton2", "--out", "out")
    assert (code, out) == (2, "")
    assert all(phrase in err for phrase in phrases), err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fitt", "Did you mean 'fit'"),
        ("fit gone.csv --model cyton2", "no such file"),
        ("fit . --model cyton2", "is a folder"),
        ("fit counts.csv", "--model"),
        ("fit counts.csv --model cytn2", "Did you mean 'cyton2'"),
        ("compare counts.csv --models ,", "no model"),
        ("run gone.toml", "gone.toml: no such file"),
        ("report .", "results.json"),
        ("describe cytn2", "Did you mean 'cyton2'"),
        ("predict cyton2 --times soon", "each a number"),
        ("--condition medum", "Did you mean 'medium'"),
        ("--control medum", "Did you mean 'medium'"),
        ("--conditions gone.csv", "no such file"),
        ("--noise loud", "No noise is named"),
        ("--noise log:offset=-1", "offset"),
        ("--fix cycl=9", "Did you mean 'cycle'"),
        ("--fix cycle=-9", "greater than 0"),
        ("--fix cycle", "NAME=VALUE"),
        ("--share cycl", "Did you mean 'cycle'"),
        ("--bound cycle=20:10", "lower bound"),
        ("--bootstrap -5", "replicates"),
        ("--bootstrap 50 --bootstrap-method jackknife", "wells"),
        ("--bootstrap 50 --no-intervals", "drop one"),
        ("--seed -1", "from 0 up"),
        ("--jobs 0", "-1 for every core"),
        ("--jobs 100000", "-1 for every core"),
        ("--exclude time=13", "no time is '13'"),
    ],
)
def test_a_bad_option_exits_with_2(run, folder, words, message):
    start = "fit counts.csv --model cyton2 " if words.startswith("--") else ""
    code, out, err = run(*(start + words).split())
    assert (code, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    "words",
    [
        ["--tie", "death = min(division, 1) / 2"],
        ["--estimator", 'lmfit:constraints={"death": "division / 2"}'],
    ],
)
def test_a_formula_ties_one_parameter_to_another(run, folder, words):
    out = run("fit", "counts.csv", "--model", "my.py", "--condition", "low", "--json", *words)[1]
    values = {name: p["value"] for name, p in json.loads(out)["fits"][0]["parameters"].items()}
    assert values["death"] == pytest.approx(values["division"] / 2)
