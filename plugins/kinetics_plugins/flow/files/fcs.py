"""FCS files. NumPy views their events in place."""

import io
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.saving.files import File

from .channels import Channel
from .segments import AGAIN, Segments, read_segments

_ORDERS = {"1,2,3,4": "<", "1,2": "<", "4,3,2,1": ">", "2,1": ">"}
_SIZES = {"I": {8, 16, 24, 32, 64}, "F": {32}, "D": {64}}


class Amplifier(NamedTuple):
    """How a channel is stored: its type and bits, its range, and its gain or decades."""

    kind: str
    bits: int
    range: float
    gain: float
    decades: float
    lowest: float

    @classmethod
    def of(cls, keywords: Mapping[str, str], n: int) -> "Amplifier":
        kind = (keywords.get(f"$P{n}DATATYPE") or keywords["$DATATYPE"]).upper()
        bits, gain = int(keywords[f"$P{n}B"]), _number(keywords.get(f"$P{n}G"))
        parts = keywords.get(f"$P{n}E", "0").split(",")
        if len(parts) == 4:  # Written with decimal commas.
            parts = [".".join(parts[:2]), ".".join(parts[2:])]
        decades, lowest = map(_number, [*parts, "0"][:2])
        # Floats are linear whatever $PnE says, and a clock has no gain.
        clock = keywords.get(f"$P{n}N", "").casefold() == "time"
        top = _number(keywords.get(f"$P{n}R")) or 2.0**bits
        return cls(kind, bits, top, 1 if clock else gain or 1, decades * (kind == "I"), lowest or 1)


def _number(text: str | None) -> float:
    return float(text.replace(",", ".")) if text and text.upper() != "NA" else 0.0


@contextmanager
def _damage(label: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, OverflowError) as error:
        why = f"it lacks the keyword {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{label} is truncated or damaged ({why}). {AGAIN}") from error


def datasets(file: File, label: str) -> tuple[list[Segments], bool]:
    """Return a file's samples, and whether it holds the first again in another form.

    Beckman Coulter's files follow an FCS 2.0 data set with the same events as FCS 3.0.
    """
    with file.open() as stream, _damage(label):
        found = read_segments(stream)
        versions, sizes = [s.version for s in found], {s.number("$TOT") for s in found}
    copied = versions == ["2.0", "3.0"] and len(sizes) == 1
    return found[:1] if copied else found, copied


class FcsFile:
    """One data set of an FCS 2.0 to 3.2 list-mode file."""

    def __init__(self, file: File, label: str, segments: Segments) -> None:
        self.file, self.keywords = file, segments.keywords
        text = self.keywords
        with file.open() as stream, _damage(label):
            numbers = range(1, int(text["$PAR"]) + 1)
            self.amplifiers = [Amplifier.of(text, n) for n in numbers]
            self.channels = [
                Channel(text.get(f"$P{n}N", f"P{n}"), text.get(f"$P{n}S", "")) for n in numbers
            ]
            self.order = _ORDERS.get(text.get("$BYTEORD", "").replace(" ", ""), "")
            forms = sorted({(a.kind, a.bits) for a in self.amplifiers})
            known = all(bits in _SIZES.get(kind, ()) for kind, bits in forms)
            if not (forms and known and self.order and text.get("$MODE", "L") in "Ll"):
                stored = ", ".join(f"type {kind} of {bits} bits" for kind, bits in forms)
                raise InputError(
                    f"{label} stores its events in a form that cannot be read ({stored}). Export "
                    "it as FCS 3.1 or as CSV."
                )
            self.width = sum(a.bits for a in self.amplifiers) // 8
            self.start, self.events = segments.locate(stream, self.width, label)

    def read(self, wanted: Sequence[int]) -> Iterator[Array]:
        """Yield channels on the linear scale, uncompensated."""
        file, shape = self.file, (self.events, self.width)
        if not self.events:
            records: Array = np.zeros(shape, np.uint8)
        elif file.content is None:
            records = np.memmap(str(file.path), np.uint8, "r", self.start, shape)
        else:
            records = np.ndarray(shape, np.uint8, file.content, self.start)
        return (self._linear(records, i) for i in wanted)

    def _linear(self, records: Array, i: int) -> Array:
        own = self.amplifiers[i]
        start, size = sum(a.bits for a in self.amplifiers[:i]) // 8, own.bits // 8
        stored = records[:, start : start + size]
        if size == 3:
            stored, size = np.pad(stored, ((0, 0), (1, 0) if self.order == ">" else (0, 1))), 4
        values = stored.view(f"{self.order}{'u' if own.kind == 'I' else 'f'}{size}")[:, 0]
        if own.kind == "I":  # Bits above the channel's range are not part of the value.
            values = values & (2 ** min((int(own.range) - 1).bit_length(), 8 * size) - 1)
        values = np.array(values, dtype=float)
        if own.decades > 0:
            return own.lowest * 10 ** (values * (own.decades / own.range))
        return values if own.gain == 1 else values / own.gain


def fcs_bytes(columns: Mapping[Channel, Array], keywords: Mapping[str, str] | None = None) -> bytes:
    """Return an FCS 3.1 file of linear values."""
    import flowio

    values = np.column_stack(list(columns.values())).astype("<f4")
    names, stains = (list(labels) for labels in zip(*columns))
    file = io.BytesIO()
    flowio.create_fcs(file, array("f", values.tobytes()), names, stains, dict(keywords or {}))
    return file.getvalue()
