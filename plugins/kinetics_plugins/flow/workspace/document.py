"""A workspace's samples, each with its tree of populations, axes and compensation."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from unicodedata import normalize
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import attrs

from kinetics_core import InputError
from kinetics_core.errors import suggest
from kinetics_core.saving.files import File, Readable
from kinetics_core.text.wording import listed

from ..events import EventFile
from ..files.markup import parse_xml
from ..files.spillover import Spillover
from .axes import Axis, parse_axis
from .shapes import dimensions

MAX_BYTES = 500_000_000
_NODES = ("Population", "AndNode", "OrNode", "NotNode", "ExternalPopNode")
#: Keywords that tell one recording from another, whatever its file is now called.
_IDENTITY = ("$FIL", "$DATE", "$BTIM", "$BEGINDATETIME", "$TOT")


@attrs.frozen(eq=False)
class Population:
    """A node of the tree: a `gate` on its parent, or a Boolean `kind` of the `operands`."""

    path: str
    parent: str
    kind: str
    gate: Element | None
    operands: tuple[str, ...]
    #: FlowJo's own count, if it stored one.
    count: int | None

    @property
    def channels(self) -> list[str]:
        return [] if self.gate is None or self.operands else dimensions(self.gate)


@attrs.frozen(eq=False)
class Sample:
    """`affixes` are what FlowJo puts before and after the name of a compensated channel."""

    name: str
    path: PurePosixPath
    keywords: dict[str, str]
    events: int | None
    populations: dict[str, Population]
    axes: dict[str, Axis | None]
    spillover: Spillover | None
    affixes: tuple[str, str]
    #: The detector behind each compensated channel that the matrix names.
    renamed: dict[str, str]

    def detector(self, name: str) -> str:
        """Return the detector behind a gate's channel, which may be compensated."""
        prefix, suffix = self.affixes
        plain = name.removeprefix(prefix or "Comp-").removesuffix(suffix)
        return self.renamed.get(name) or self.renamed.get(plain, plain)

    def is_recording(self, file: EventFile) -> bool:
        return all(self.keywords.get(key) == file.keywords.get(key) for key in _IDENTITY)

    def population(self, name: str) -> str:
        """Return the path of the population that has this path, or a path that ends so."""
        if name in self.populations:
            return name
        wanted = name.strip().strip("/")
        for fold in (str.strip, _folded):
            whole = [path for path in self.populations if fold(path) == fold(wanted)]
            found = whole or [p for p in self.populations if fold(p).endswith(fold(f"/{wanted}"))]
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(
                    f"{self.name}: the population {name!r} could be {listed(found)}. Give more of "
                    "its path.",
                    option="population",
                )
        names = dict.fromkeys(path.rpartition("/")[2] for path in self.populations)
        raise InputError(
            f"The workspace has no population {name!r} in {self.name}. {suggest(wanted, names)}",
            option="population",
        )


@attrs.frozen(eq=False)
class Workspace:
    file: File
    samples: Sequence[Sample]

    @cached_property
    def _named(self) -> dict[str, list[Sample]]:
        """The samples of each file name, or else of each name in the workspace."""
        by_file, by_name = dict[str, list[Sample]](), dict[str, list[Sample]]()
        for sample in self.samples:
            by_file.setdefault(_folded(sample.path.name), []).append(sample)
            by_name.setdefault(_folded(sample.name), []).append(sample)
        return by_name | by_file

    def lists(self, file: File) -> bool:
        """Say whether a sample has just this file's name."""
        return any(s.path.name == file.name for s in self._named.get(_folded(file.name), ()))

    def sample_of(self, file: EventFile) -> Sample | None:
        """Find a file's sample by its name, and by its keywords if that does not settle it."""
        named = self._named.get(_folded(file.file.name), [])
        if len(named) == 1:
            return named[0]
        same = [
            s
            for s in named or self.samples
            if s.is_recording(file)
            and (
                named
                or "$FIL" in s.keywords
                or "$BTIM" in s.keywords
                or "$BEGINDATETIME" in s.keywords
            )
        ]
        if len(same) != 1 and file.file.path:
            same = [s for s in same or named if s.path.parent.name == file.file.folder.name] or same
        if len(same) > 1:  # A file may have been added twice, and gated once.
            same = [s for s in same if s.populations] or same[:1]
        if named and len(same) != 1:
            raise InputError(
                f"{self.file.name} has {len(named)} samples named {file.file.name}, and nothing "
                f"shows which of them {file.label} is. Keep one in the workspace.",
                option="workspace",
            )
        return same[0] if len(same) == 1 else None


def _folded(name: str) -> str:
    """macOS stores a name's accents apart from their letters."""
    return normalize("NFC", name).strip().casefold()


def read_workspace(given: Readable) -> Workspace:
    file = File.of(given, "workspace", MAX_BYTES)
    content = file.read(MAX_BYTES)
    root = parse_xml(content, file.name) if b"<" in content[:8] else None
    major = "" if root is None else root.get("flowJoVersion", "").split(".")[0]
    modern = root is not None and (
        int(major) >= 10 if major.isdecimal() else root.get("version", "").startswith("20")
    )
    if root is None or root.tag != "Workspace" or not modern:
        old = content.startswith(b"FlowJo") or file.name.lower().endswith(".jo")
        old |= root is not None and root.tag == "Workspace"
        what = "is from FlowJo 9 or earlier" if old else "is not a FlowJo 10 workspace"
        raise InputError(
            f"{file.name} {what}, and cannot be read. Open it in FlowJo 10, and save it as a "
            "workspace (.wsp).",
            file=file.name,
            option="workspace",
        )
    try:
        samples = [_sample(element, root) for element in root.findall("SampleList/Sample")]
    except (KeyError, ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"{file.name} is damaged ({type(error).__name__}: {error}). Save it again.",
            file=file.name,
        ) from error
    if not samples:
        raise InputError(f"{file.name} has no samples. Add the files to it in FlowJo, and save it.")
    return Workspace(file, samples)


def _sample(element: Element, root: Element) -> Sample:
    parts = {child.tag: child for child in element}
    node, source = parts["SampleNode"], parts.get("DataSet", parts["SampleNode"])
    populations = {own.path: own for own in _populations(node, "")}
    # FlowJo copies a group's gates and matrix to its samples, but other writers may not.
    groups = [
        group
        for group in root.findall("Groups/GroupNode")
        if any(ref.get("sampleID") == source.get("sampleID") for ref in group.iter("SampleRef"))
    ]
    for group in [] if populations else groups:
        populations |= {own.path: attrs.evolve(own, count=None) for own in _populations(group, "")}
    matrices = [m for owner in (element, *groups) for m in owner.iter("spilloverMatrix")]
    matrix = matrices[0] if matrices else Element("none")
    version = tuple(map(int, re.findall(r"\d+", root.get("flowJoVersion", ""))))
    axes = {
        parameter.attrib["name"]: parse_axis(axis.tag, axis.attrib, version)
        for axis in element.findall("Transformations/*")
        for parameter in axis.findall("parameter")
    }
    keywords = element.findall("Keywords/Keyword")
    return Sample(
        node.attrib["name"],
        PurePosixPath(unquote(source.get("uri") or node.attrib["name"]).replace("\\", "/")),
        {k.attrib["name"].upper(): k.get("value", "").strip() for k in keywords},
        _count(node),
        populations,
        axes,
        Spillover.from_xml(matrix) if matrices else None,
        (matrix.get("prefix", "Comp-"), matrix.get("suffix", "")),
        {
            alias: own.attrib["name"]
            for own in matrix.findall("parameters/parameter")
            if (alias := own.get("userProvidedCompInfix"))
        },
    )


def _count(node: Element) -> int | None:
    return count if (count := int(node.get("count") or -1)) >= 0 else None


def _populations(parent: Element, above: str) -> Iterator[Population]:
    for node in parent.findall("Subpopulations/*"):
        if node.tag in _NODES:
            path = f"{above}/{node.attrib['name']}" if above else node.attrib["name"]
            operands = tuple(d.attrib["name"] for d in node.findall("Dependents/Dependent"))
            yield Population(path, above, node.tag, node.find("Gate/*"), operands, _count(node))
            yield from _populations(node, path)
