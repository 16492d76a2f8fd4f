from itertools import product

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import InputError
from kinetics_core.factors import Factor
from kinetics_core.treatments.planning.comparisons import Design
from kinetics_plugins.counts.assay import count_dataset


def design(headings, rows, control=None, records=()):
    names, zeros = [", ".join(filter(None, row)) for row in rows], np.zeros(len(rows))
    factors = []
    for heading, column in zip(headings.split(), zip(*rows)):
        levels = {name: level for name, level in zip(names, column) if level}
        kind = {"donor": "donor", "dose": "dose"}.get(heading, "category")
        doses = {level: float(level) for level in levels.values() if kind == "dose"}
        factors.append(Factor(heading, levels, kind, doses))
    data = count_dataset(names, zeros, zeros, zeros, zeros + 1)
    return Design(attrs.evolve(data, factors=tuple(factors)), control, records)


def named(comparisons):
    return [(c.level, c.control, c.within) for c in comparisons]


SQUARE = list(product(["a", "b"], ["x", "y"]))


@pytest.mark.parametrize("control", ["y", "drug=y", " Drug = Y", "a, y", "drug=y,strain=a"])
def test_each_factor_is_compared_within_the_other(control):
    found = design("strain drug", SQUARE, control)
    assert set(named(found.comparisons)) == {
        *(("x", "y", strain) for strain in "ab"),
        *(("b", "a", drug) for drug in "xy"),
    }
    (crossed,) = found.interactions
    assert crossed.weights == {"b, x": 1, "b, y": -1, "a, x": -1, "a, y": 1}


def test_a_control_that_is_unknown_or_ambiguous_is_refused():
    with pytest.raises(InputError, match="no such level"):
        design("strain drug", SQUARE, "z")
    with pytest.raises(InputError, match="first=no and second=no"):
        design("first second", list(product(["no", "yes"], repeat=2)), "no")


def test_with_no_control_a_usual_one_is_taken_or_else_all_pairs():
    assert named(design("drug", [["A"], ["Vehicle"], ["B"]]).comparisons) == [
        ("A", "Vehicle", ""),
        ("B", "Vehicle", ""),
    ]
    assert len(design("drug", [[name] for name in "ABCD"]).comparisons) == 6
    many = design("drug", [[name] for name in "ABCDEFGHI"])
    assert not many.comparisons and "name one as the control" in many.notes()[0]


@pytest.mark.parametrize("vehicle", [("DMSO", "0"), ("DMSO", ""), ("", "0")])
def test_one_vehicle_serves_every_drug(vehicle):
    found = design("drug dose", [vehicle, *product("AB", ["10", "1"])])
    against = {tuple(c.weights) for c in found.comparisons}
    name = ", ".join(filter(None, vehicle))
    assert against >= {(f"{drug}, {dose}", name) for drug, dose in product("AB", ["1", "10"])}
    assert [(within, list(cells)) for _, within, cells in found.dose_series()] == [
        (drug, [0, 1, 10]) for drug in "AB"
    ]


def test_a_missing_control_is_not_borrowed_from_another_level():
    found = design("strain drug", [("WT", "DMSO"), ("KO", "DMSO"), ("KO", "A")])
    assert named(found.comparisons) == [("KO", "WT", "DMSO"), ("A", "DMSO", "KO")]
    assert not found.interactions


def test_a_donors_repeat_series_are_no_factor():
    rows = [(f"{d}#{i}", d, "sick" if d < "c" else "well") for d in "abcd" for i in "12"]
    (found,) = design("series donor group", rows, "well").comparisons
    assert found.replicated and [list(members) for _, members in found.terms] == [
        ["a", "b"],
        ["c", "d"],
    ]


def test_an_attribute_of_a_level_pools_nothing():
    rows = [("A", "one"), ("B", "one"), ("C", "two"), ("D", "two")]
    found = design("drug file", rows, "A").comparisons
    assert named(found) == [(drug, "A", "") for drug in "BCD"]


@given(st.sets(st.tuples(*[st.sampled_from(s) for s in ("ab", "pqr", "xy")]), min_size=2))
def test_comparisons_are_balanced_and_never_repeated(cells):
    found = design("one two three", sorted(cells))
    sums = [frozenset(c.weights) for c in (*found.comparisons, *found.interactions)]
    assert found.comparisons and len(set(sums)) == len(sums)
    assert all(sum(c.weights.values()) == 0 for c in (*found.comparisons, *found.interactions))
    assert not any(c.replicated for c in found.comparisons)


def test_drugs_at_doses_of_their_own_stay_apart():
    rows = [("DMSO", "0"), ("A", "1"), ("A", "10"), ("B", "50"), ("B", "500")]
    found = design("drug dose", rows, "DMSO")
    assert [list(c.weights) for c in found.comparisons] == [
        [", ".join(row), "DMSO, 0"] for row in rows[1:]
    ]
    assert [list(cells) for *_, cells in found.dose_series()] == [[0, 1, 10], [0, 50, 500]]


def test_treatments_given_to_one_strain_are_not_its_replicates():
    found = design("strain drug", [("WT", "none"), ("KO", "A"), ("KO", "B")], "WT")
    assert {tuple(c.weights) for c in found.comparisons} == {
        ("KO, A", "WT, none"),
        ("KO, B", "WT, none"),
    }
