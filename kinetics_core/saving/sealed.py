"""The envelope of results and surrogates: strict JSON with a type, a format and a checksum."""

import hashlib
import io
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ..errors import InputError, KineticsError
from .files import File

FORMAT = 2
_PIECE = 500
RESULTS_TYPE = "cell-kinetics results"
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RuntimeError, zlib.error)

Document = dict[str, Any]


@dataclass(frozen=True)
class Seal:
    """One type of document, with what to say of a file that is `foreign` to it or damaged.

    `upgrade` returns a document of format 1 as one of today's, or None if it was altered. Where the
    order of keys means nothing, `unordered` lets a file whose keys were sorted keep its checksum.
    """

    type: str
    foreign: str
    remedy: str
    upgrade: Callable[[Document], Document | None]
    unordered: bool = False

    def sealed(
        self, content: Mapping[str, Any], default: Callable[[Any], Any] | None = None
    ) -> str:
        """Write content as JSON. `default` converts what JSON cannot hold."""
        return self.encoded(content, default).decode()

    def encoded(
        self, content: Mapping[str, Any], default: Callable[[Any], Any] | None = None
    ) -> bytes:
        """As `sealed`, in bytes, of which a large document then needs only one copy.

        An iterator among its values, or among theirs, is written as a list, a few items at a time.
        """
        digest, file = hashlib.sha256(), io.BytesIO()

        def header() -> bytes:
            fields = {"type": self.type, "format": FORMAT, "checksum": digest.hexdigest()}
            return f"{json.dumps(fields)[:-1]},\n".encode()

        file.write(header()[:-1])  # The true header later covers this and the opening brace.
        for text, spelling in _pieces(content, self.unordered, default):
            file.write(text.encode())
            digest.update(spelling.encode())
        file.seek(0)
        file.write(header())
        return file.getvalue()

    @contextmanager
    def opened(self, file: File) -> Iterator[Document]:
        """Yield a file's content if it is intact, and explain whatever goes wrong in using it."""
        content = file.read()
        try:
            yield self._verified(content)
        except KineticsError as error:
            raise type(error)(f"Cannot load {file}: {error}", file=file.name) from error
        except _DAMAGE as error:
            kind = "not complete JSON" if isinstance(error, json.JSONDecodeError) else "unusable"
            text = f"Cannot load {file}: it is damaged ({kind}: {error}). {self.remedy}"
            raise InputError(text, file=file.name) from error

    def _verified(self, content: bytes) -> Document:
        if not content.strip():
            raise InputError(f"it is empty. {self.remedy}")
        document = json.loads(content)
        version = document.get("format") if isinstance(document, dict) else None
        # Results of format 1 state no type.
        if type(version) is not int or document.get("type", RESULTS_TYPE) != self.type:
            raise InputError(self.foreign)
        if version > FORMAT:
            raise InputError(
                f"it has format {version}, and this release reads up to format {FORMAT}. "
                "Install a newer cell-kinetics."
            )
        if version == 1:
            document = self.upgrade(document)
        else:
            header = {key: document.pop(key, None) for key in ("type", "format", "checksum")}
            if header["checksum"] != checksum(document, self.unordered):
                document = None
        if document is None:
            raise InputError(f"it was damaged or edited, and fails its checksum. {self.remedy}")
        return document


def checksum(content: Mapping[str, Any], unordered: bool) -> str:
    """Hash the values in JSON and not their spelling, so that a reformatted file still loads."""
    digest = hashlib.sha256()
    for _, spelling in _pieces(content, unordered, None):
        digest.update(spelling.encode())
    return digest.hexdigest()


def _pieces(
    value: Any, unordered: bool, default: Callable[[Any], Any] | None, depth: int = 3
) -> Iterator[tuple[str, str]]:
    """Yield a value's JSON bit by bit: as it is written, and as it is spelt for the checksum."""

    def both(part: Any) -> tuple[str, str]:
        text = json.dumps(part, default=default, allow_nan=False, separators=(",", ":"))
        return text, json.dumps(json.loads(text, parse_int=float), sort_keys=unordered)

    if depth and isinstance(value, dict) and all(isinstance(key, str) for key in value):
        yield "{", "{"
        for i, key in enumerate(sorted(value) if unordered else value):
            name = json.dumps(key)
            yield f"{',' * bool(i)}{name}:", f"{', ' * bool(i)}{name}: "
            yield from _pieces(value[key], unordered, default, depth - 1)
        yield "}", "}"
    elif isinstance(value, list | Iterator):
        yield "[", "["
        items, comma = iter(value), False
        while some := list(islice(items, _PIECE)):
            text, spelling = both(some)
            yield "," * comma + text[1:-1], ", " * comma + spelling[1:-1]
            comma = True
        yield "]", "]"
    else:
        yield both(value)
