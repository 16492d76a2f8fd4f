"""How sure a fit is: intervals, identifiability, resampling and tests."""
