"""Names of the cases on real files that are set against each other, or against the peer."""

CYTON2 = "cyton2 on SH1.119, constant noise, founders fixed"
COMPARE = "every model on SH1.119, with the report"
FIRST_USE = "the same on first use"
BOOTSTRAP = "cyton2 on SH1.119, 1,000 resamples"
#: For each workbook, its batch by one worker and by two.
BATCHES = {
    name: (f"every model on {name}, one worker", f"every model on {name}, two workers")
    for name in ("drugs-single", "human-CD4")
}
