import numpy as np
import pandas as pd
import pytest

import kinetics_registry
from kinetics_core import Plan
from kinetics_core.saving.files import File
from kinetics_plugins.flow.demo import TRUTH
from kinetics_plugins.flow.files.channels import Channel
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


@pytest.fixture
def plate():
    """Make files in memory, without our simulator, from each well's shares by generation.

    A list of shares is of several populations: the first is bright for CD4.
    """

    def make(wells, cv=0.13, doublets=0, feeders=0, debris=0, height=True, keywords=None):
        rng, files = np.random.default_rng(2), []
        for name, shares in wells.items():
            groups = shares if isinstance(shares, list) else [shares]
            sizes = [np.round(2000 * np.array(own)).astype(int) for own in groups]
            generation = np.concatenate([np.arange(len(own)).repeat(own) for own in sizes])
            bare = feeders.get(name, 0) if isinstance(feeders, dict) else feeders
            dye = np.append(3e4 * 0.5**generation, np.zeros(bare + debris))
            size = np.append(np.full(len(dye) - debris, 8e4), rng.uniform(4e3, 2.5e4, debris))
            marker = np.where(np.arange(len(dye)) < sizes[0].sum(), 2e4, 100)
            spreads = np.array([[0.15], [0.25], [cv], [0.2]])
            events = np.array([size, size / 2, dye, marker]) * rng.lognormal(
                0, spreads, (4, len(dye))
            )
            events[2] += rng.normal(50, 30, len(dye))
            events = np.vstack([events, events[0] * rng.normal(0.8, 0.02, len(dye))])
            pairs = events[:, rng.integers(len(dye) - debris, size=(2, doublets))].sum(axis=1)
            events = np.hstack([events, pairs * [[1], [1], [1], [1], [0.55]]])
            names = ["FSC-A", "SSC-A", "CTV", "CD4"] + ["FSC-H"] * height
            own = (keywords or {}).get(name)
            files.append(
                File(f"{name}.fcs", fcs_bytes(dict(zip(map(Channel, names), events)), own))
            )
        return files

    return make
