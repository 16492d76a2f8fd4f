"""The models of a study, each with its own settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kinetics_core import Study

from .options import Options

#: By label: the `model`, and perhaps its `parameters`, as in a study file.
Tables = Mapping[str, Mapping[str, Any]]


def model_tables(options: Options, study: Study | None) -> dict[str, dict[str, Any]]:
    """Return the models that were asked for, or else those that suit the data."""
    specs, own = options.get("models", ()), options.get("candidates", {})
    labels = [candidate.label for candidate in study.candidates] if study else map(_label, specs)
    named = zip(labels, specs) if specs or own else ((label, label) for label in labels)
    return {label: {"model": spec} for label, spec in named} | {k: dict(v) for k, v in own.items()}


def _label(spec: Any) -> str:
    name = spec["use"] if isinstance(spec, Mapping) else spec
    return name.name if isinstance(name, Path) else str(name)


def as_options(tables: Tables) -> dict[str, Any]:
    """Return the changes that make these the study's models."""
    if all(table == {"model": label} for label, table in tables.items()):
        return {"models": list(tables), "candidates": None}
    return {"models": None, "candidates": tables}
