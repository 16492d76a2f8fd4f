"""Estimators that suit only generation counts."""
