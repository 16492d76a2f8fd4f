"""The contract of a reader."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from ..dataset import Dataset
from ..errors import InputError
from ..reader import Reader, ReadOptions
from ..saving.files import File, is_file
from ..tables.source import Source
from .assays import require_dataset
from .check import Checks, pickled, require

#: Files that are no reader's.
_FOREIGN = (b"", b"Notes on the experiment\n", b"apple,pear\nred,green\n", bytes(range(256)))


class ReaderChecks(Checks[Reader]):
    @cached_property
    def file(self) -> File:
        require(is_file(self.given.file), "nothing to try it on. Give checks_for a file it reads.")
        return File.of(self.given.file)

    def read(self, file: File, reader: Reader | None = None) -> Dataset:
        return (reader or self.component).read(Source(file), ReadOptions())

    def same(self, other: Dataset) -> None:
        data = self.read(self.file)
        require(np.array_equal(other.observed, data.observed, equal_nan=True), "other values.")
        require(other.conditions == data.conditions, "other conditions.")

    def check_recognises(self) -> None:
        """It recognises the file, and says what it `expects`."""
        require(self.component.recognises(Source(self.file), ReadOptions()), "it does not.")
        require(self.component.expects.strip(), "`expects` is empty.")

    def check_leaves_other_files(self) -> None:
        """It does not claim an empty file, prose, an unrelated table or binary data."""
        for content in _FOREIGN:
            with suppress(InputError):
                claimed = self.component.recognises(Source(content), ReadOptions())
                require(not claimed, f"it recognises {content[:30]!r}.")

    def check_valid_data(self) -> None:
        """`read` returns a dataset whose columns agree, and which its assay can print."""
        require_dataset(data := self.read(self.file))
        data.assay.table(data)

    def check_reads_bytes(self) -> None:
        """A file's content is enough, as when it is uploaded, and each reading is the same."""
        self.same(self.read(File(self.file.name, self.file.read(), self.file.path)))
        if len(self.read(self.file).origin.paths) <= 1:  # Others name files that lie beside them.
            self.same(self.read(File(self.file.name, self.file.read())))

    def check_pickles(self) -> None:
        """It and its data survive pickling, so they can be sent to workers."""
        self.same(pickled(self.read(self.file, pickled(self.component))))

    def check_refuses_damage(self) -> None:
        """A file that is cut short, or has text for a number, is read or raises `InputError`."""
        content = self.file.read()
        last = max(map(content.rfind, b"0123456789"))
        spoilt = content[:last] + b"oops" + content[last + 1 :]
        for damaged in (spoilt, content[: len(content) // 2], content.partition(b"\n")[0]):
            file = File(self.file.name, damaged, self.file.path)
            with suppress(InputError):
                if self.component.recognises(Source(file), ReadOptions()):
                    self.read(file)
