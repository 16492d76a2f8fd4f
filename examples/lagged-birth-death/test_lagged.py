import pytest
from lagged import LaggedBirthDeath

from kinetics_core.testing import checks_for


@pytest.mark.parametrize("check", checks_for(LaggedBirthDeath()), ids=str)
def test_contract(check):
    check()
