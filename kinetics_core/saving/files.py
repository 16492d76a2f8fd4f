"""Whatever a caller gives as a file: a path, bytes, or an open file, binary or text."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias

from ..errors import InputError

Readable: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[Any] | File"
Writable: TypeAlias = "str | os.PathLike[str] | IO[Any]"

#: The most that is taken from an open file. Most kinds of file have a lower limit of their own.
MAX_BYTES = 2_000_000_000


def is_file(given: object) -> bool:
    """Say whether something is `Readable`."""
    kinds = str | os.PathLike | bytes | bytearray | memoryview | File
    return isinstance(given, kinds) or hasattr(given, "read")


@dataclass(frozen=True)
class File:
    """An input that can be read any number of times, and sent to a worker.

    `File("counts.csv", content)` gives bytes the name that messages and results then use.
    """

    name: str
    content: bytes | None = field(default=None, repr=False)
    #: Where it lies on this machine, if it does. It is read from there if there is no `content`.
    path: Path | None = None

    @classmethod
    def of(cls, given: Any, unnamed: str = "table", limit: int = MAX_BYTES) -> "File":
        """Take anything `Readable`. Text is a path, and bytes are content.

        An open file is read at once, and left open: from where it stands, or from its start if
        it stands at its end, as it does after being written or read.
        """
        if isinstance(given, File):
            return given
        if isinstance(given, str | os.PathLike):
            return cls(Path(given).name or str(given), path=Path(given))
        if not is_file(given):
            kind = type(given).__name__
            raise InputError(f"Cannot read a {kind}; give a path, bytes or an open file.")
        if isinstance(given, bytes | bytearray | memoryview):
            return cls(unnamed, bytes(given))
        label = getattr(given, "name", None)  # A number, for a file with no name.
        label = os.fsdecode(label) if isinstance(label, str | bytes | os.PathLike) else ""
        name, path = Path(label).name or unnamed, None
        with suppress(AttributeError, OSError, ValueError):  # An upload's name is no path here.
            path = (
                Path(label) if os.path.samestat(os.fstat(given.fileno()), os.stat(label)) else None
            )
        with _explained(name, name):
            content = _drained(given, limit)
            with suppress(AttributeError, OSError):
                if not content:
                    given.seek(0)
                    content = _drained(given, limit)
        check_size(len(content), limit, name)
        return cls(name, content, path)

    def __str__(self) -> str:
        return str(self.path or self.name)

    @property
    def folder(self) -> Path:
        """Where the files that this one names are sought: beside it, or in the current folder."""
        return self.path.parent if self.path else Path()

    @property
    def paths(self) -> tuple[str, ...]:
        """Its full path, if it has one, for the list of inputs that no output may replace."""
        return (os.path.realpath(self.path),) if self.path else ()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open it as bytes. Failing to, or to read, raises `InputError`."""
        if self.content is not None or self.path is None:
            yield io.BytesIO(self.content or b"")
            return
        with _explained(str(self), self.name):
            if self.path.is_dir():
                raise InputError(f"{self} is a folder. Name a file in it.", file=self.name)
            stream = self.path.open("rb")
        with stream, _explained(str(self), self.name, OSError):
            yield stream

    def size(self) -> int:
        """Count its bytes. A pipe states none."""
        if self.content is not None or self.path is None:
            return len(self.content or b"")
        with _explained(str(self), self.name):
            return self.path.stat().st_size

    def read(self, limit: int = MAX_BYTES) -> bytes:
        """Return the whole content, or refuse it if it is over `limit` bytes."""
        check_size(self.size(), limit, self.name)
        with self.open() as stream:
            content = _drained(stream, limit) if self.content is None else self.content
        check_size(len(content), limit, self.name)
        return content


def check_size(size: int, limit: int, name: str, state: str = "") -> None:
    if size > limit:
        raise InputError(
            f"{name}{state} is larger than the limit of {limit // 10**6:,} MB. "
            "Check that it is the right file; if so, split it, or keep only what is to be read.",
            file=name,
        )


def _drained(stream: Any, limit: int) -> bytes:
    """Read to the end, or to just past the limit. One `read` of a pipe may stop short."""
    parts, size = [], 0
    while size <= limit and (part := stream.read(2**24)):
        parts.append(part.encode() if isinstance(part, str) else part)
        size += len(parts[-1])
    return b"".join(parts)


@contextmanager
def _explained(
    label: str, name: str, kinds: Any = (OSError, ValueError, EOFError)
) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{label}: no such file. Check its name and folder.", file=name) from None
    except UnicodeError as error:
        text = f"Cannot read {label} as text ({error}). Open it in binary mode, with 'rb'."
        raise InputError(text, file=name) from error
    except kinds as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {label}: {str(reason).rstrip('.')}.", file=name) from error
