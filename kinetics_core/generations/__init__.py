"""What models of generation counts share: clocks, fates and the engine that counts them."""

from .clock import Clock, ClockModel
from .fates import Fate, FateModel, founders

__all__ = ["Clock", "ClockModel", "Fate", "FateModel", "founders"]
