"""Time courses of any named outputs, and the SBML models that are fitted to them."""
