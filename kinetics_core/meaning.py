"""What a parameter or derived quantity says about the cells, whatever it is called."""

from enum import StrEnum, auto


class Process(StrEnum):
    """What a quantity is about."""

    CULTURE_SIZE = auto()
    ACTIVATION = auto()
    FIRST_DIVISION = auto()
    LATER_DIVISION = auto()
    DESTINY = auto()  #: When or where families stop dividing.
    DEATH = auto()  #: Of cells in any generation.
    UNDIVIDED_DEATH = auto()
    RESPONDER_DEATH = auto()  #: Of the cells that respond, divided yet or not.
    DIVIDED_DEATH = auto()
    OTHER = auto()

    @property
    def needs_division(self) -> bool:
        """True if a culture in which no cell divides says nothing about it."""
        return self not in (self.CULTURE_SIZE, self.DEATH, self.UNDIVIDED_DEATH, self.OTHER)

    @property
    def is_death(self) -> bool:
        return self in (self.DEATH, self.UNDIVIDED_DEATH, self.RESPONDER_DEATH, self.DIVIDED_DEATH)


class Statistic(StrEnum):
    """Which feature of a process's waiting time a quantity is."""

    MEAN = auto()  #: Of the whole wait.
    SPREAD = auto()
