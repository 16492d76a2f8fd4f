"""Cells by generation: the assay, with its readers, noises, estimators, report and demo."""
