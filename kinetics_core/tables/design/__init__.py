"""An experiment's design, judged from its table: factors, replicates and controls."""
