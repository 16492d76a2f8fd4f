"""Spillover matrices: from an FCS keyword, a table or FlowJo's XML."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.tables import name_of, parse_numbers
from kinetics_core.tables.source import Source

from .channels import Channel, detector
from .markup import parse_xml

KEYWORDS = ("$SPILLOVER", "SPILLOVER", "SPILL", "$SPILL")


@attrs.frozen(eq=False)
class Spillover:
    """What each stain (row) puts into each detector. A stain is named by its own detector."""

    stains: Sequence[str]
    detectors: Sequence[str]
    matrix: Array
    #: Whether the user gave it, and so expects it to apply.
    external: bool = False

    @classmethod
    def stated(cls, keywords: Mapping[str, str]) -> "Spillover | None":
        """Return a file's own matrix. One that is written wrongly raises `ValueError`."""
        for key in KEYWORDS:
            count, *cells = (keywords.get(key) or "0").rstrip(", ").split(",")
            size = int(count)
            names, numbers = [name.strip() for name in cells[:size]], cells[size:]
            if not numbers:
                continue
            if len(numbers) == 2 * size**2:  # Every number has a decimal comma.
                numbers = [f"{a}.{b}" for a, b in zip(numbers[::2], numbers[1::2])]
            if len(numbers) != size**2:
                hint = ", perhaps written with decimal commas" * (len(numbers) > size**2)
                raise ValueError(f"{key} has {len(numbers)} numbers for {size} channels{hint}")
            return cls(names, names, _as_shares(np.array(numbers, float).reshape(size, size)))
        return None

    @classmethod
    def from_xml(cls, element: Element) -> "Spillover":
        rows = {
            row.attrib["parameter"]: {c.attrib["parameter"]: float(c.attrib["value"]) for c in row}
            for row in element.iter("spillover")
        }
        detectors = list(dict.fromkeys(name for row in rows.values() for name in row))
        matrix = [[row.get(name, 0.0) for name in detectors] for row in rows.values()]
        return cls(list(rows), detectors, np.array(matrix))

    def unmixing(
        self, channels: Sequence[Channel], wanted: Sequence[int]
    ) -> dict[int, dict[int, float]]:
        """Return, for each wanted channel that is listed, the weights of those that clean it.

        A channel that was exported compensated has a new name, such as Comp-FITC-A, that the
        matrix does not list. It is therefore not compensated twice.
        """

        def place(name: str) -> int | None:
            found = detector(channels, name)
            if found is None and self.external:
                found = detector([Channel(channel.stain) for channel in channels], name)
            numbered = found is None and name.isdecimal() and 0 < int(name) <= len(channels)
            return int(name) - 1 if numbered else found

        stains = [place(name) for name in self.stains]
        if self.external and set(stains) == {None}:
            raise ValueError(f"it names none of the file's channels, but {self.stains[0]}")
        if not (listed := set(wanted) & set(stains)):
            return {}
        if not np.isfinite(self.matrix).all() or np.linalg.matrix_rank(self.matrix) < len(stains):
            raise ValueError("it has no inverse")
        inverse, weights = np.linalg.pinv(self.matrix), dict[int, dict[int, float]]()
        for i in (i for i in wanted if i in listed):
            weights[i] = {}
            for name, weight in zip(self.detectors, inverse[:, stains.index(i)].tolist()):
                if abs(weight) > 1e-12:
                    if (source := place(name)) is None:
                        raise ValueError(f"it lists {name}, which the file lacks")
                    weights[i][source] = weight
        return weights


def _as_shares(matrix: Array) -> Array:
    return matrix / 100 if np.allclose(matrix.max(axis=1).min(), 100) else matrix


def read_spillover(given: Any) -> Spillover:
    """Read a table with a detector to each column and a stain to each row, or FlowJo's .mtx."""
    source = Source(given)
    label = source.origin.name
    try:
        if source.data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<?xml"):
            found = list(parse_xml(source.data, label).iter("spilloverMatrix"))
            if len(found) != 1:
                raise ValueError(f"it holds {len(found)} matrices")
            return attrs.evolve(Spillover.from_xml(found[0]), external=True)
        return _from_table(source)
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{label} is not a spillover matrix ({error}). Give a row of channel names, and under "
            "it a row of numbers for each of them.",
            file=label,
            option="spillover",
        ) from error


def _from_table(source: Source) -> Spillover:
    sheet = source.sheets[0]
    rows = [row for i, row in enumerate(sheet.rows) if sheet.filled(i) > 1]
    numbers = np.array([parse_numbers(row, sheet)[0] for row in rows]).reshape(len(rows), -1)
    numeric = np.isfinite(numbers).any(axis=1)
    if not numeric.any() or numeric[0]:
        raise ValueError("it has no names above its numbers")
    body = np.arange(numeric.argmax(), len(rows))
    columns = np.flatnonzero(np.isfinite(numbers[body]).any(axis=0))
    matrix, header = numbers[np.ix_(body, columns)], rows[body[0] - 1]
    short = header[columns[-1]] is None and columns[0] > 0  # R leaves out the corner.
    names = [name_of(header[i - short]).split("::")[0].strip() for i in columns.tolist()]
    if len(columns) != len(body) or not all(names) or not np.isfinite(matrix).all():
        raise ValueError("it is not square, or has an empty cell")
    labels = [name_of(rows[i][columns[0] - 1]).split("::")[0].strip() for i in body]
    stains = labels if sorted(labels) == sorted(names) else names
    own = matrix[np.arange(len(names)), [names.index(stain) for stain in stains]]
    if not (np.allclose(own, 1, atol=0.01) or np.allclose(own, 100, atol=1)):
        raise ValueError("each stain's own detector should read 1, or 100")
    return Spillover(stains, names, matrix / own[:, None], external=True)
