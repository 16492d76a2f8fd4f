"""Killing of target cells by effector cells, such as CAR-T or NK cells."""
