from .analysis import tables as tables
from .conditions import read_conditions as read_conditions
