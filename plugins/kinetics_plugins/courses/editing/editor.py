"""When the app asks what to estimate."""

import attrs

from kinetics_core.editor import Editor, Workbench

from ...sbml import sbml_files


@attrs.frozen
class EstimateEditor(Editor):
    """Choose the quantities of an SBML model that are fitted to a time course."""

    title = "Estimate"
    icon = "rule"

    def suits(self, bench: Workbench) -> bool:
        return bool(sbml_files(bench.options.get("models", ())))

    def leads(self, bench: Workbench) -> bool:
        return not bench.options.get("estimate")

    async def build(self, bench: Workbench) -> None:
        import asyncio

        from ...sbml.listing import quantities
        from .screen import EstimateScreen

        files = sbml_files(bench.options["models"])
        EstimateScreen(bench, files, await asyncio.to_thread(lambda: list(map(quantities, files))))
