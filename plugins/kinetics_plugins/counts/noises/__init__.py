"""Noise models that suit only generation counts."""
