"""Doses convert within a kind of unit, and never between kinds."""

import math

import pytest

from kinetics_core.tables.units import conversion, dose_in


@pytest.mark.parametrize(
    ("unit", "wanted", "factor"),
    [
        ("µM", "nM", 1000),
        ("mmol/L", "uM", 1000),
        ("ng/mL", "µg/L", 1),
        ("mg/dL", "g/L", 0.01),
        ("IU/mL", "U/mL", 1),
        ("ug/kg", "mg/kg", 0.001),
        ("mGy", "Gy", 0.001),
        ("", "nM", 1),
    ],
)
def test_doses_convert(unit, wanted, factor):
    assert dose_in(3, unit, wanted) == pytest.approx(3 * factor)


@pytest.mark.parametrize("units", [("nM", "ng/mL"), ("mg/kg", "mg/L"), ("ppm", "pM"), ("%", "M")])
def test_kinds_of_unit_stay_apart(units):
    assert conversion(*units) is None
    assert math.isnan(dose_in(1, *units))
