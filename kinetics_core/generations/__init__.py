"""What models of generation counts share: clocks, fates and the engine that counts them."""

from .clock import Clock, ClockModel, clocks_of
from .fates import Fate, FateModel, founders
from .meanings import divides, mean_times, processes, starting_with

__all__ = [
    "Clock",
    "ClockModel",
    "Fate",
    "FateModel",
    "clocks_of",
    "divides",
    "founders",
    "mean_times",
    "processes",
    "starting_with",
]
