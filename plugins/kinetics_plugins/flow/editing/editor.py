"""When the app offers gates and peaks."""

from collections.abc import Mapping
from typing import Any

import attrs

from kinetics_core.editor import Editor, Workbench

_COMPANIONS = {".wsp": "workspace", ".mtx": "spillover"}


@attrs.frozen
class GatesEditor(Editor):
    """Check and correct each well's gates and numbered peaks."""

    title = "Gates and peaks"
    icon = "scatter_plot"

    def arrange(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        from .survey import first_file, named_dye

        files = list(options.get("data", ()))
        if (first := first_file(files)) is None:
            return {}
        changes = {_COMPANIONS[s]: f for f in files if (s := f.suffix.lower()) in _COMPANIONS}
        changes["data"] = [file for file in files if file.suffix.lower() not in _COMPANIONS]
        return changes | {"dye": options.get("dye") or named_dye(first.channels)}

    def suits(self, bench: Workbench) -> bool:
        from .survey import analysis_of, first_file

        if bench.data is not None:
            return analysis_of(bench.data) is not None
        return first_file(bench.options.get("data", ())) is not None

    def leads(self, bench: Workbench) -> bool:
        return True

    async def build(self, bench: Workbench) -> None:
        from .screen import GatesScreen

        await GatesScreen(bench).update()
