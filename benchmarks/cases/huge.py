"""Inputs far past the usual, at one size: these show that memory stays bounded."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinetics_core import Plan
from kinetics_plugins.flow.demo import TRUTH
from kinetics_plugins.models.activation import Activation
from kinetics_plugins.simulators.flow_events import FlowEvents

from ..case import Case


def cases(folder: Path, scale: int) -> Iterator[Case]:
    if scale > 1:
        return
    yield Case(
        "simulate Miao's scenario 1, a hundred million founders",
        command=["reproduce", "miao", "--counts", "--founders=1e8"],
    )
    sheet = FlowEvents(beads_added=1_000_000).write(
        folder,
        Activation(),
        {"stimulated": TRUTH | {"founders": 2_000_000}},
        Plan((0, 32, 48, 64, 80), replicates=10),
        np.random.default_rng(0),
    )
    yield Case("peaks, 50 files of about a million events", command=["peaks", sheet, "--dye=CTV"])
