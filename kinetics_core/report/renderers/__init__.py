"""Documents and charts as HTML, SVG, matplotlib figures and workbooks."""
