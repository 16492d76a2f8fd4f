"""One row per count."""

import attrs

from kinetics_core import Dataset, Reader, ReadOptions
from kinetics_core.source import Source

from ..assays.generation_counts import count_dataset


@attrs.frozen
class TidyCounts(Reader):
    """Generation counts, one per row."""

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return {"time", "generation", "count"} <= set(source.sheets[0].rows[0])

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        header, *rows = source.sheets[0].rows
        return count_dataset(**dict(zip(header, zip(*rows))))
