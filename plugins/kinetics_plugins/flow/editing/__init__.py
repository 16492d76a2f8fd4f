"""The screen on which gates are drawn and peaks are numbered."""
