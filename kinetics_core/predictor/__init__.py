"""Saved surrogates. This package imports NumPy and the standard library, and nothing else."""

from .predictor import OutsideRange, Predictor

__all__ = ["OutsideRange", "Predictor"]
