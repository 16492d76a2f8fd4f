"""A searchable table of an SBML model's quantities, some of which are ticked."""

from collections.abc import Callable, Iterable, Mapping

from nicegui import ui

from kinetics_core.text.wording import number

from ..widgets import FIELD
from .document import Symbol

_HEADINGS = {"name": "Name", "id": "Id", "kind": "Kind", "value": "Value"}


class Picker:
    """`on_change` is given the keys of the ticked `symbols`."""

    def __init__(
        self,
        what: str,
        symbols: Mapping[str, Symbol],
        on_change: Callable[[list[str]], object],
        rows: int = 7,
    ) -> None:
        self.rows = {
            key: {
                "key": key,
                "name": symbol.name or symbol.id,
                "id": symbol.id,
                "kind": "species" if symbol.is_species else symbol.kind,
                "value": "" if symbol.value is None else number(symbol.value),
            }
            for key, symbol in symbols.items()
        }
        search = ui.input(f"Find {what}").props(f"{FIELD} clearable")
        columns = [
            {"name": key, "field": key, "label": text, "align": "left", "classes": "ellipsis"}
            for key, text in _HEADINGS.items()
        ]
        self.table = ui.table(
            columns=columns,
            column_defaults={"style": "max-width: 130px"},
            rows=list(self.rows.values()),
            row_key="key",
            selection="multiple",
            pagination=rows,
            on_select=lambda event: on_change([row["key"] for row in event.selection]),
        )
        self.table.props("dense flat bordered color=primary :rows-per-page-options=[]")
        self.table.props[":selected-rows-label"] = "(count) => `${count} ticked`"
        self.table.add_slot("header-selection", "<span></span>")
        self.table.add_slot(
            "body-selection",
            '<q-checkbox dense v-model="props.selected" :aria-label="props.row.key" />',
        )
        search.on_value_change(lambda event: self.table.set_filter(event.value or ""))

    def tick(self, keys: Iterable[str]) -> None:
        self.table.selected = [self.rows[key] for key in keys if key in self.rows]
