"""The sections and plots that any assay's report may hold."""
