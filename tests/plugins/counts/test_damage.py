"""Whatever happens to a table, the outcome is sound data or our own error."""

import csv
import io
import os
import random
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import InputError
from kinetics_core.output import csv_text
from kinetics_core.tables import Sheet, parse_numbers

ROUNDS = int(os.environ.get("KINETICS_DAMAGE_ROUNDS", "120"))
BLOCK = "A,0,0,24\n,9,8,7\n,0,1,5\n,0,0,2\n"
TABLES = {
    "tidy": "condition,time,replicate,generation,count,dead\n"
    + "".join(f"{c},{t},1,{g},{t + 1.5},2\n" for c in "ab" for t in (0, 24) for g in (0, "1+")),
    "shares": "sample,time,generation,percent,total\na,0,0,60,9\na,0,1,40,9\nb,0,0,100,9\n",
    "wide": "sample,time (d),total,Gen 0,Gen 1,2+\na,0,900,90,9,1\na,1,800,50,30,20\nMean,,1,1,1,1",
    "blocks": f"Input worksheet of Cyton Solver\n{BLOCK}\n{BLOCK}",
    "cohort": "f,HL-SEP-2016,,time,name,beads,cells,gen0,gen1\n,,,0,A,5,9,8,1\n,2,,,A,5,9,7,2\n"
    ",1,,24,A,4,9,3,6\n\n\n,100\n,1\n\n\n\nA\n",
}
JUNK = [
    *["", "", "", "0", "1", "-1", "61", "1.5", "1,234", "1e999", "1e300", "1e-320", "9" * 400],
    *["NA", "x", "5+", "G0", "Gen 99", "time", "count", "Total", "%", "50%", "3 d", "1e308 d", "²"],
    *['"', "\n", "=1", "x" * 600, "\u200b", "dead G1", "HL-SEP-2016", "٣", "1_0", "inf", "flag"],
]


def damaged(text, rng):
    rows = list(csv.reader(io.StringIO(text)))
    for _ in range(rng.randint(1, 4)):
        r, c, kind = rng.randrange(len(rows)), rng.randrange(9), rng.randrange(9)
        if kind == 0:
            rows.insert(r, list(rng.choice([*rows, []])))
        elif kind == 1:
            rows = rows[:r] + rows[r + rng.choice([1, 1, 99]) :] or [[]]
        elif kind == 2:
            rows = [row[:c] + row[c + 1 :] for row in rows]
        elif rows[r]:
            rows[r][c % len(rows[r])] = rng.choice(JUNK)
    return rows


def outcome(registry, path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            data = registry.read(path)
        except InputError:
            return None
    assert len(data)
    if "generation" not in data.columns:  # What is left may be a time course of something else.
        return None
    assert not (data.observed < 0).any() and not np.isinf(data.observed).any()
    assert np.isfinite(data["time"]).all() and data["time"].min() >= 0
    assert 0 <= data["generation"].min() <= data["generation"].max() <= 60
    assert len(set(zip(data.unit, data["generation"], data["status"]))) == len(data)
    return data


@pytest.mark.parametrize("layout", TABLES)
def test_damaged_tables(registry, text, layout):
    rng, read = random.Random(layout), 0
    assert outcome(registry, text(TABLES[layout]))
    for _ in range(ROUNDS):
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=rng.choice(",;\t")).writerows(damaged(TABLES[layout], rng))
        read += outcome(registry, text(buffer.getvalue())) is not None
    assert 0 < read < ROUNDS


def test_damaged_workbooks(registry, book, text):
    rng = random.Random(1)
    for _ in range(ROUNDS // 4):
        path = book({"live": damaged(BLOCK * 2, rng), "dead": damaged(BLOCK * 2, rng)})
        outcome(registry, path)
        data = bytearray(path.read_bytes())
        data[rng.randrange(len(data))] ^= 0xFF
        outcome(registry, text(bytes(data), "flipped.xlsx"))


@given(st.lists(st.floats(0, 1e12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_are_read_under_either_convention(values, marks):
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    found, unread = parse_numbers(cells, Sheet("", [cells], "a.csv", ";"))
    assert not unread
    assert found.tolist() == [float(f"{value:.2f}") for value in values]


def test_random_tables_read_back_exactly(text, table):
    rng = np.random.default_rng(0)
    count = np.where(rng.random(60) < 0.2, np.nan, 10 ** rng.uniform(-9, 12, 60))
    columns = {
        "condition": np.repeat(['a,"b"', "@x;y", "1,5"], 20),
        "time": np.repeat(rng.uniform(0, 200, 12), 5),
        "generation": np.tile(range(5), 12),
        "count": count,
    }
    found = table(text(csv_text(columns)))
    for name, column in columns.items():
        np.testing.assert_array_equal(np.array(found[name], dtype=column.dtype), column)
