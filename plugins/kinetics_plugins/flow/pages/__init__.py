"""Plots and report sections."""
