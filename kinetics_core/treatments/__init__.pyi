from .analysis import tables as tables
from .conditions import read_conditions as read_conditions
from .conditions import with_conditions as with_conditions
