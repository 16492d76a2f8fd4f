"""Models whose settled responses can be sampled."""
