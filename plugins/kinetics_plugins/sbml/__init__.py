"""SBML files, for the assays that solve them: what a file declares, and its solver."""
