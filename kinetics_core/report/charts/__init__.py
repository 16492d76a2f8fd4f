"""Charts as data: what a panel holds, and where each part of it goes."""
