"""Every installed built-in keeps the contract of its kind."""

import numpy as np
import pytest

import kinetics_registry
from kinetics_core import Runs
from kinetics_core.testing import checks_for
from kinetics_plugins.responses.assay import response_dataset

REGISTRY = kinetics_registry.Registry()
KINDS = ("model", "simulator", "estimator", "criterion", "surrogate")
#: Less work than by default, to keep the tests short.
OPTIONS = {"abc-smc": {"particles": 100, "rounds": 8, "simulator": "poisson"}}
#: The inputs and outputs of models that have no standard design.
RESPONSES = {"differentiation": (["il12", "il6"], ["tbet", "rorgt"]), "sbml": (["dose"], ["made"])}
SBML = """<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"><model id="m">
<listOfParameters>
<parameter id="dose" value="1" constant="true"/><parameter id="made" value="0" constant="false"/>
</listOfParameters>
<listOfRules><rateRule variable="made"><math xmlns="http://www.w3.org/1998/Math/MathML">
<apply><minus/><ci>dose</ci><ci>made</ci></apply>
</math></rateRule></listOfRules>
</model></sbml>"""
#: Checks of optional methods, and of parameters for plugins that have none.
MAY_SKIP = {"vectorised", "bind-matches-predict", "jacobian", "guesses", "canonical", "derived"}
NO_PARAMETERS = {"refits", "respects-bounds", "respects-fixed", "nothing-free"}


def runs_for(name):
    inputs, outputs = RESPONSES[name]
    x = np.random.default_rng(0).random((10, len(inputs)))
    return response_dataset(Runs(inputs, outputs, x, x))


@pytest.mark.parametrize(("kind", "name"), [(k, n) for k in KINDS for n in REGISTRY.names(k)])
def test_built_in_passes_every_check_that_applies(kind, name, tmp_path):
    options = OPTIONS.get(name, {})
    if name in ("sbml", "sbml-course"):
        pytest.importorskip("roadrunner", reason="needs the sbml extra")
        options = {"file": tmp_path / "model.xml"}
        options["file"].write_text(SBML)
        options |= {"quantities": ["dose"]} if name == "sbml-course" else {}
    component = REGISTRY.create(kind, name, **options)
    checks = checks_for(component, runs_for(name) if name in RESPONSES else None)
    outcomes = {check.name: check.outcome() for check in checks}
    assert [o.reason for o in outcomes.values() if o.status == "failed"] == []

    allowed = MAY_SKIP | (NO_PARAMETERS if name in (*RESPONSES, "training") else set())
    if getattr(component, "assay", None) != "generation-counts":
        allowed |= {"pooled-generation"}
    assert [
        o.reason for n, o in outcomes.items() if o.status == "skipped" and n not in allowed
    ] == []
