from .choosing import choose as choose
from .exporting import export as export
from .reading import read_runs as read_runs
from .sampling import sample as sample
