"""Dose–response, killing and live-cell assays, with their readers, models and reports."""
