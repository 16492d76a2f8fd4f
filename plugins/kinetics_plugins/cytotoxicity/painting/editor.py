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

        files = list(options.get("data", ()))
        maps = [file for file in files if is_map(file)] if len(files) > 1 else []
        rest = [file for file in files if file not in maps]
        if maps and rest and all(map(is_export, rest)):
            return {"data": rest, "layout": maps[-1]}
        return {}

    def suits(self, bench: Workbench) -> bool:
        from .plates import has_own_map, is_export

        files = bench.options.get("data", ())
        if not files or not all(map(is_export, files)):
            return False
        return bench.study is None or "layout" in bench.options or has_own_map(files[0])

    def build(self, bench: Workbench) -> None:
        from .screen import PlateScreen

        PlateScreen(bench)
