"""How survival by time and concentration is shown: plots, tables and report sections."""
