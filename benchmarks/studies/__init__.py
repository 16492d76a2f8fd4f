"""Studies of accuracy and calibration: `python -m benchmarks.studies.NAME`."""
