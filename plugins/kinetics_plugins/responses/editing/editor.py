"""When the app offers surrogates."""

from pathlib import Path

import attrs

from kinetics_core.editor import Editor, Workbench

from ...sbml import sbml_files


def _model(bench: Workbench) -> Path | None:
    options = bench.options
    return next(iter(sbml_files([*options.get("data", ()), *options.get("models", ())])), None)


@attrs.frozen
class SurrogateEditor(Editor):
    """Train a fast stand-in for an SBML model, and explore it."""

    title = "Surrogate"
    icon = "bolt"

    def suits(self, bench: Workbench) -> bool:
        return _model(bench) is not None

    def leads(self, bench: Workbench) -> bool:
        return bool(sbml_files(bench.options.get("data", ())))

    async def build(self, bench: Workbench) -> None:
        import asyncio

        from ...sbml.listing import quantities
        from .screen import SurrogateScreen

        if file := _model(bench):
            SurrogateScreen(bench, file, await asyncio.to_thread(quantities, file))
