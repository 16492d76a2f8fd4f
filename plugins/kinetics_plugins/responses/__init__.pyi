from .choosing import choose as choose
from .choosing import train as train
from .exporting import export as export
from .models.sbml import symbols as symbols
from .reading import read_runs as read_runs
from .sampling import sample as sample
