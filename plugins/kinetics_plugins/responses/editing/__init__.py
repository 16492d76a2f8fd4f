"""The screen on which a surrogate of an SBML model is trained and explored."""
