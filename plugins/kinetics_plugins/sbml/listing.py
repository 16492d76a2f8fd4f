"""An SBML file's quantities, as people would name them."""

import re
from collections import Counter
from pathlib import Path

from .document import Symbol, document
from .file import SbmlFile
from .solver import initial

#: A name that an option can hold as it is.
_PLAIN = re.compile(r"\w([^,=@:]*[^,=@:\s])?")


def quantities(file: Path) -> dict[str, Symbol]:
    """Key each quantity by its name, or by its id if the name could mean anything else."""
    declared = document(SbmlFile.taken(file, "")[1], file.name)
    symbols = initial(declared, list(declared.symbols))
    uses = Counter(word for s in symbols for word in {s.id, s.name, s.id.rpartition(".")[2]})
    plain = {name for name, count in uses.items() if count == 1 and _PLAIN.fullmatch(name)}
    return {s.name if s.name in plain else s.id: s for s in symbols}
