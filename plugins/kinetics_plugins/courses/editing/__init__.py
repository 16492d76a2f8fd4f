"""The screen on which an SBML model is matched to a time course."""
