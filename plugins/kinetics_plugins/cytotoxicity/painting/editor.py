"""When the app offers the plate map."""

from collections.abc import Mapping
from typing import Any

import attrs

from kinetics_core.editor import Editor, Workbench


@attrs.frozen
class PlateMapEditor(Editor):
    """Paint what is in each well over a plate's readings."""

    title = "Plate map"
    icon = "apps"

    def arrange(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        from .plates import is_export, is_map

        files, maps, rest = options.get("data", ()), [], []
        for file in files if len(files) > 1 else ():
            if is_map(file):
                maps.append(file)
            elif is_export(file):
                rest.append(file)
            else:
                return {}
        return {"data": rest, "layout": maps[-1]} if maps and rest else {}

    def suits(self, bench: Workbench) -> bool:
        from ..plates.unmapped import PlateReadings
        from .plates import has_own_map, is_export

        files = bench.options.get("data", ())
        if bench.data is None:
            likely = bench.error is not None and bench.error.option != "dye"
        else:  # A table that itself says what is in its wells has no use for a map.
            mapped = bench.data.meta.get("plates") and (
                "layout" in bench.options or has_own_map(files[0])
            )
            likely = bool(mapped) or isinstance(bench.data.assay, PlateReadings)
        return likely and bool(files) and all(map(is_export, files))

    def leads(self, bench: Workbench) -> bool:
        return True

    def build(self, bench: Workbench) -> None:
        from .screen import PlateScreen

        PlateScreen(bench)
