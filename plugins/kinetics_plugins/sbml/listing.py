"""An SBML file's quantities, as people would name them."""

from collections import Counter
from pathlib import Path

from .document import Symbol, document
from .file import SbmlFile
from .solver import initial


def quantities(file: Path) -> dict[str, Symbol]:
    """Key each quantity by its name, or by its id if the name could mean anything else."""
    declared = document(SbmlFile.taken(file, "")[1], file.name)
    symbols = initial(declared, list(declared.symbols))
    uses = Counter(word for s in symbols for word in {s.id, s.name, s.id.rpartition(".")[2]})
    return {s.name if uses[s.name] == 1 and s.name.isidentifier() else s.id: s for s in symbols}
