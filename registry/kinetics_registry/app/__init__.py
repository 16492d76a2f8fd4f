"""`kinetics app`: the whole product in a browser, as a thin view of a study."""
