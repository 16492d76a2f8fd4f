"""The parts of an FCS file: each data set's keywords, and where its events lie."""

import re
from typing import IO

import attrs

from kinetics_core import InputError

AGAIN = "Copy or export it again."
MAX_DATASETS = 2000
_HEADER = 58


@attrs.frozen
class Segments:
    """One data set. Keywords are in capitals, and offsets count from `base`, its own start."""

    version: str
    base: int
    keywords: dict[str, str]
    #: The first and last byte of the events, by the header; zero where it has no room for them.
    span: tuple[int, int]

    def number(self, keyword: str) -> int:
        """Return a whole number, or 0 if the keyword is absent or blank."""
        return int(float(self.keywords.get(keyword) or 0))

    def locate(self, stream: IO[bytes], width: int, label: str) -> tuple[int, int]:
        """Return where in the file the events start, and how many there are of `width` bytes."""
        stated = (self.span, (self.number("$BEGINDATA"), self.number("$ENDDATA")))
        spans = [span for span in stated if span[0] > 0]
        events = self.number("$TOT")
        if not self.keywords.get("$TOT") and spans:  # FCS 2.0 need not state it.
            events = (spans[0][1] - spans[0][0] + 2) // width
        if events <= 0:
            return 0, 0
        if not spans:
            raise ValueError("it does not say where its events start")
        # Many writers put the last offset one byte out, and some do not fill it in.
        size = events * width
        excess = {span: span[1] + 1 - span[0] - size for span in spans}
        starts = next(
            found
            for slack in (0, 1, float("inf"))
            if (found := {span[0] for span in spans if abs(excess[span]) <= slack})
        )
        if len(starts) > 1:
            raise InputError(
                f"{label}: its header puts the events at byte {spans[0][0]:,} and $BEGINDATA at "
                f"{spans[1][0]:,}, and nothing shows which is right. {AGAIN}"
            )
        start = starts.pop()
        stop = min((span for span in spans if span[0] == start), key=lambda s: abs(excess[s]))[1]
        room = stream.seek(0, 2) - self.base - start
        if (held := min(room, stop + 2 - start) if stop > start else room) < size:
            raise InputError(
                f"{label} is truncated: it should hold {events:,} events, but has room for "
                f"{max(held, 0) // width:,}. {AGAIN}"
            )
        stream.seek(self.base + start + size)
        if (spare := stop + 1 - start - size) > 1 and stream.read(min(spare, 4096)).strip(b"\0 "):
            raise InputError(
                f"{label}: its data offsets span {spare:,} bytes more than its {events:,} events "
                f"need, so they or $TOT are wrong. {AGAIN}"
            )
        return self.base + start, events


def read_segments(stream: IO[bytes]) -> list[Segments]:
    """Return every data set of a file. Damage raises `ValueError`."""
    found, base, size = list[Segments](), 0, stream.seek(0, 2)
    while len(found) < MAX_DATASETS:
        stream.seek(base)
        header = stream.read(_HEADER)
        if len(header) < _HEADER or not header.startswith(b"FCS"):
            raise ValueError(f"data set {len(found) + 1} has no header")
        first, last, start, stop = (int(header[i : i + 8].strip() or 0) for i in range(10, 42, 8))
        if not 0 < first < last <= size - base:
            raise ValueError("its keywords are cut short")
        stream.seek(base + first)
        text = stream.read(last + 1 - first)
        own = Segments(header[3:6].decode(), base, _keywords(text), (start, stop))
        first, last = own.number("$BEGINSTEXT"), own.number("$ENDSTEXT")
        stream.seek(base + max(first, 0))
        # Some writers keep other things in the supplemental text, such as a zip archive.
        if 0 < first < last < size and stream.read(1) == text[:1]:
            for key, value in _keywords(text[:1] + stream.read(last - first)).items():
                own.keywords.setdefault(key, value)
        found.append(own)
        if (step := own.number("$NEXTDATA")) <= 0 or base + step in (size - 1, size):
            return found
        # The offset should count from this data set, but some count from the file's start.
        stream.seek(base + step)
        base = base + step if stream.read(3) == b"FCS" or step <= base else step
    raise ValueError(f"it has over {MAX_DATASETS:,} data sets")


def _keywords(segment: bytes) -> dict[str, str]:
    """Split at the first character. Doubled, it is itself, or after a key an empty value."""
    mark, text = segment[:1].decode("latin-1"), segment[1:].decode("utf-8", "replace")
    pairs = re.findall("([^@]++)@((?:[^@]++|@@)*+)@?".replace("@", re.escape(mark)), text)
    return {key.strip().upper(): value.replace(2 * mark, mark).strip() for key, value in pairs}
