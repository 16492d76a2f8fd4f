"""What the app keeps on disk: copies of uploaded files, and the history of the study."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import attrs
import platformdirs
from filelock import FileLock, Timeout

from kinetics_core.errors import InputError
from kinetics_core.output import write_files

MAX_UPLOAD, MAX_FILES = 2_000_000_000, 1000
UPLOAD_LIMIT = f"Up to {MAX_FILES:,} files and {MAX_UPLOAD // 10**9} GB at a time."
#: So many steps can be undone, and so many experiments opened again.
_STEPS, _EXPERIMENTS = 200, 12


@attrs.frozen
class Step:
    """One state of the work: a study file whose paths start from `folder`, or saved `results`."""

    label: str
    experiment: str
    folder: str
    title: str
    study: str = ""
    results: str = ""
    kept: Mapping[str, Any] = attrs.field(factory=dict)


class Workspace:
    """A folder that only its user can open, and that one running app has to itself."""

    def __init__(self, root: Path) -> None:
        self.root, self._file = root, root / "history.json"
        self.steps: list[Step] = []
        self.position = -1
        #: The last step of each experiment, the latest last.
        self.recent: dict[str, Step] = {}
        if self._file.exists():
            self._load()

    @classmethod
    @contextmanager
    def opened(cls, store: Path | None) -> Iterator[Self]:
        """Take the first workspace that no other running app holds."""
        home = store or platformdirs.user_data_path("cell-kinetics", appauthor=False)
        for number in count(1):
            root = home.resolve() / f"workspace-{number}"
            try:
                root.mkdir(0o700, parents=True, exist_ok=True)
                root.chmod(0o700)
                held = FileLock(root / "lock").acquire(timeout=0)
            except Timeout:
                continue
            except OSError as error:
                text = f"Cannot keep work in {home}: {error.strerror}. Name a folder with --store."
                raise InputError(text, option="store") from error
            mask = os.umask(0o077)
            try:
                with held:
                    yield cls(root)
            finally:
                os.umask(mask)
            return

    @property
    def step(self) -> Step | None:
        return self.at(0)

    def at(self, offset: int) -> Step | None:
        place = self.position + offset
        return self.steps[place] if 0 <= place < len(self.steps) else None

    def push(self, step: Step) -> None:
        self.steps = [*self.steps[: self.position + 1], step][-_STEPS:]
        self.position = len(self.steps) - 1
        self._save()

    def move(self, offset: int) -> None:
        self.position += offset
        self._save()

    def path(self, folder: str) -> Path:
        return self.root / "files" / folder

    def new_folder(self, like: str = "") -> str:
        """Make a folder for files. They are never changed, so folders can share them."""
        name = uuid4().hex[:12]
        if like:
            shutil.copytree(self.path(like), self.path(name), copy_function=_share)
        self.path(name).mkdir(parents=True, exist_ok=True)
        return name

    def scratch(self) -> Path:
        """Make a folder that lasts until the next start."""
        return self.path(self.new_folder())

    def forget(self) -> None:
        """Delete every copy and step."""
        self.steps, self.position, self.recent = [], -1, {}
        self._save()
        self._sweep()
        shutil.rmtree(self.root / "results", ignore_errors=True)

    def _load(self) -> None:
        try:
            stored = json.loads(self._file.read_bytes())
            self.steps = [Step(**step) for step in stored["steps"]]
            self.recent = {step["experiment"]: Step(**step) for step in stored["recent"]}
            self.position = min(int(stored["position"]), len(self.steps) - 1)
        except (ValueError, TypeError, KeyError):  # Set it aside with its files, and start anew.
            aside = self.root / f"unreadable-{uuid4().hex[:6]}"
            aside.mkdir()
            for path in filter(Path.exists, (self._file, self.root / "files")):
                path.rename(aside / path.name)
            self.steps, self.position, self.recent = [], -1, {}
        self._sweep()

    def _save(self) -> None:
        if step := self.step:
            others = [s for s in self.recent.values() if s.experiment != step.experiment]
            self.recent = {s.experiment: s for s in [*others, step][-_EXPERIMENTS:]}
        stored = {
            "steps": list(map(attrs.asdict, self.steps)),
            "recent": list(map(attrs.asdict, self.recent.values())),
            "position": self.position,
        }
        write_files({self._file: json.dumps(stored)})

    def _sweep(self) -> None:
        used = {step.folder for step in (*self.steps, *self.recent.values())}
        for folder in self.root.glob("files/*"):
            if folder.name not in used:
                shutil.rmtree(folder, ignore_errors=True)


def _share(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system has hard links.
        shutil.copyfile(source, target)


def plain_name(name: str) -> str:
    """Return a file's name with nothing in it that leads to another folder."""
    name = re.sub(r"[\x00-\x1f/\\]" + "|:" * (os.name == "nt"), "_", name)
    return name if name.strip(". ") else "unnamed"


def free_path(folder: Path, name: str) -> Path:
    """Return the path for a name, with a number if that is taken."""
    path = folder / plain_name(name)
    numbered = (path if n == 1 else path.with_stem(f"{path.stem}-{n}") for n in count(1))
    return next(path for path in numbered if not path.exists())
