"""Names of the cases on real files that are set against each other, or against the peer."""

CYTON2 = "cyton2 on SH1.119, constant noise, founders fixed"
COMPARE = "every model on SH1.119, with the report"
BOOTSTRAP = "cyton2 on SH1.119, 1,000 resamples"
ONE_WORKER = "every model on drugs-single, one worker"
TWO_WORKERS = "every model on drugs-single, two workers"
