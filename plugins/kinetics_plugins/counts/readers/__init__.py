"""The layouts in which counts are saved."""
