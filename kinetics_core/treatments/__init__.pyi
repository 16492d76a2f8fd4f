from .analysis import tables as tables
from .planning.conditions import read_conditions as read_conditions
from .planning.conditions import with_conditions as with_conditions
