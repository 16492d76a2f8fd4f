import numpy as np
import pandas as pd
import pytest

import kinetics_registry
from kinetics_core import Plan
from kinetics_plugins.flow.demo import TRUTH
from kinetics_plugins.flow.files.fcs import fcs_bytes
from kinetics_plugins.models.activation import Activation
from kinetics_plugins.simulators.flow_events import FlowEvents


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    """A folder of simulated FCS files, with samples.csv and truth.csv."""
    folder, plan = tmp_path_factory.mktemp("flow"), Plan((0, 24, 40, 56, 72, 90), replicates=2)
    FlowEvents(sampled=0.6).write(
        folder, Activation(), {"B": TRUTH}, plan, np.random.default_rng(3)
    )
    return folder


@pytest.fixture(scope="session")
def histograms(experiment):
    return kinetics_registry.read(experiment / "samples.csv", dye="CTV")


@pytest.fixture
def harvest(tmp_path):
    """Write an unstimulated well and a stimulated one, a.fcs and b.fcs; return their sheet."""

    def write(live=(600, 900, 1500, 1400, 600), dead=(300,), sheet=None, **options):
        rng, cytometer = np.random.default_rng(5), FlowEvents(**options)
        for name, cells in (("a.fcs", [3000]), ("b.fcs", live)):
            events = cytometer.events(np.array(cells), np.array(dead), 72, rng)
            spillover = {"spillover": f"2,V450-A,R780-A,1,0,{cytometer.spillover},1"}
            (tmp_path / name).write_bytes(fcs_bytes(events, spillover))
        columns = {"file": ["a.fcs", "b.fcs"], "condition": ["control", "stimulated"], "time": 72}
        pd.DataFrame(columns | (sheet or {})).to_csv(tmp_path / "samples.csv", index=False)
        return tmp_path / "samples.csv"

    return write
