"""FCS files. FlowIO parses the header and keywords, and NumPy views the events in place."""

import io
from array import array
from collections.abc import Mapping, Sequence

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.files import File

from .channels import Channel

_ORDERS = {"1,2,3,4": "<", "1,2": "<", "4,3,2,1": ">", "2,1": ">"}
_AGAIN = "Copy or export it again."


class FcsFile:
    """The first data set of an FCS 2.0 to 3.1 list-mode file."""

    def __init__(self, file: File, label: str) -> None:
        import flowio
        from flowio.exceptions import FlowIOException

        self.file, self.label = file, label
        try:
            with file.open() as stream:
                parsed = flowio.FlowData(
                    stream, only_text=True, nextdata_offset=0, ignore_offset_discrepancy=True
                )
            self.text = {key.strip(): value.strip() for key, value in parsed.text.items()}
            self.scales = [parsed.channels[i + 1] for i in range(parsed.channel_count)]
            self.bits = [int(self.text[f"p{i + 1}b"]) for i in range(parsed.channel_count)]
            self.start, stop = parsed.header["data_start"], parsed.header["data_stop"]
            if not (self.start and stop):  # The header has no room for a large file's offsets.
                self.start, stop = int(self.text["begindata"]), int(self.text["enddata"])
        except (FlowIOException, EOFError, KeyError, IndexError, ValueError, OSError) as error:
            raise InputError(
                f"{label} is truncated or damaged ({type(error).__name__}: {error}). {_AGAIN}"
            ) from error
        self.channels = [Channel(s["pnn"].strip(), s["pns"].strip()) for s in self.scales]
        self.events, self.kind = parsed.event_count, self.text["datatype"].upper()
        self.order = _ORDERS.get(self.text.get("byteord", "").replace(" ", ""), "")
        sizes = {"I": {8, 16, 24, 32, 64}, "F": {32}, "D": {64}}.get(self.kind, set())
        mixed = any(
            self.text.get(f"p{i + 1}datatype", self.kind) != self.kind
            for i in range(len(self.bits))
        )
        if (
            mixed
            or not self.order
            or set(self.bits) - sizes
            or self.text.get("mode", "L") not in "Ll"
        ):
            raise InputError(
                f"{label} stores its events in a form that cannot be read (type {self.kind}, "
                f"{sorted(set(self.bits))} bits). Export it as FCS 3.1 or as CSV."
            )
        # The number of events decides, since many writers put the last offset one byte out.
        self.width = sum(self.bits) // 8
        held = min(parsed.file_size, stop + 2) - self.start
        if self.events > 0 and held < self.events * self.width:
            raise InputError(
                f"{label} is truncated: it should hold {self.events:,} events, but has room for "
                f"{max(held, 0) // self.width:,}. {_AGAIN}"
            )

    def read(self, wanted: Sequence[int], compensate: bool = True) -> list[Array]:
        """Return channels on the linear scale, less the spillover that the file states."""
        if self.events <= 0:
            return [np.zeros(0) for _ in wanted]
        file, shape = self.file, (self.events, self.width)
        if file.content is None:
            records: Array = np.memmap(str(file.path), np.uint8, "r", self.start, shape)
        else:
            records = np.ndarray(shape, np.uint8, file.content, self.start)
        unmixing = self._unmixing(wanted) if compensate else {}
        columns = []
        for i in wanted:
            column = np.zeros(self.events)
            for j, weight in unmixing.get(i, {i: 1.0}).items():
                column += weight * self._linear(records, j)
            columns.append(column)
        return columns

    def _linear(self, records: Array, i: int) -> Array:
        start, size, scale = sum(self.bits[:i]) // 8, self.bits[i] // 8, self.scales[i]
        stored = records[:, start : start + size]
        if size == 3:
            stored, size = np.pad(stored, ((0, 0), (1, 0) if self.order == ">" else (0, 1))), 4
        values = stored.view(f"{self.order}{'u' if self.kind == 'I' else 'f'}{size}")[:, 0]
        if self.kind == "I":  # Bits above the channel's range are not part of the value.
            values = values & (2 ** min((int(scale["pnr"]) - 1).bit_length(), 8 * size) - 1)
        values, (decades, lowest) = np.asarray(values, dtype=float), scale["pne"]
        if decades > 0:
            return lowest * 10 ** (values * (decades / scale["pnr"]))
        return values / scale["png"] if scale["png"] not in (0, 1) else values

    def _unmixing(self, wanted: Sequence[int]) -> dict[int, dict[int, float]]:
        """Return, for each wanted channel of the spillover matrix, the weights that clean it.

        A channel that was exported compensated has a new name, such as Comp-FITC-A, that the
        matrix does not list. It is therefore not compensated twice.
        """
        count, *cells = (self.text.get("spillover") or self.text.get("spill") or "0").split(",")
        places = {str(i + 1): i for i in range(len(self.channels))}
        places |= {channel.name: i for i, channel in enumerate(self.channels)}
        try:
            size = int(count)
            listed = [places.get(name.strip(), -1) for name in cells[:size]]
            if not set(wanted) & set(listed):
                return {}
            inverse = np.linalg.inv(np.array(cells[size:], dtype=float).reshape(size, size))
            weights = {
                i: {j: w for j, w in zip(listed, inverse[:, listed.index(i)].tolist()) if w}
                for i in set(wanted) & set(listed)
            }
            if any(-1 in sources for sources in weights.values()):
                raise ValueError("it lists channels that the file lacks")
        except ValueError as error:
            raise InputError(
                f"{self.label}: its spillover matrix cannot be applied ({error}). Export "
                "compensated values, or set the reader's compensate option to false.",
                option="compensate",
            ) from error
        return weights


def fcs_bytes(columns: Mapping[Channel, Array], keywords: Mapping[str, str] | None = None) -> bytes:
    """Return an FCS 3.1 file of linear values."""
    import flowio

    values = np.column_stack(list(columns.values())).astype("<f4")
    names, stains = (list(labels) for labels in zip(*columns))
    file = io.BytesIO()
    flowio.create_fcs(file, array("f", values.tobytes()), names, stains, dict(keywords or {}))
    return file.getvalue()
