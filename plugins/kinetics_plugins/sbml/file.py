"""What the models that hold an SBML file have in common."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.saving.files import File, Readable

from .document import MAX_BYTES, Document, document, text_of
from .solver import solver_for


class SbmlFile:
    """A mixin for a model whose fields are a `file`'s name and its `text`.

    The model holds no solver, so it can be saved, pickled and used from any number of threads.
    """

    __slots__ = ()
    file: str
    text: str

    @staticmethod
    def taken(file: Readable, text: str) -> tuple[str, str]:
        """Return the two fields. With `text` given, as in saved results, no file is opened."""
        source = File.of(file, "model.xml", MAX_BYTES)
        return str(source), text or text_of(source)

    @property
    def label(self) -> str:
        return Path(self.file).name

    @property
    def document(self) -> Document:
        return document(self.text, self.label)

    def course(self, inputs: Sequence[str], row: Array, outputs: Array, times: Array) -> Array:
        """Return each output at its own time. Raise `ArithmeticError` if the solver fails."""
        names, column = np.unique(outputs, return_inverse=True)
        rising, moment = np.unique(times, return_inverse=True)
        solver = solver_for(self.document, inputs, names.tolist())
        return solver.course(row, rising, 1e-10)[moment, column]
