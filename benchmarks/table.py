"""Timings as Markdown, and what stands out in them."""

from collections.abc import Iterator, Sequence
from statistics import median

from .runner import SCALES, Row

#: The most that ten times the input may cost, and that a case may exceed its group's median by.
MOST_GROWTH, MOST_EXCESS = 12, 5

HEADER = (
    "| Module | Case | Through | CPU s | Wall s | MB "
    "| ×10: CPU s | ×10: wall s | ×10: MB | Ratio |\n"
    "|---|---|---|" + "--:|" * 7
)


def growth(row: Row) -> float | None:
    """Return the ratio of the CPU times at the two scales."""
    if len(row.costs) < len(SCALES):
        return None
    return row.costs[SCALES[1]].cpu / max(row.costs[SCALES[0]].cpu, 1e-9)


def line(row: Row) -> str:
    cells = [row.module, row.name, row.route]
    for cost in map(row.costs.get, SCALES):
        cells += [f"{cost.cpu:.3g}", f"{cost.wall:.3g}", f"{cost.memory:.0f}"] if cost else [""] * 3
    ratio = growth(row)
    verdict = "" if ratio is None else f"{ratio:.1f}"
    if row.failure or (ratio or 0) > MOST_GROWTH:
        verdict = f"**{'failed' if row.failure else verdict}**"
    return f"| {' | '.join([*cells, verdict])} |"


def findings(rows: Sequence[Row]) -> Iterator[str]:
    """Yield a sentence for each group's spread, each outlier and each failure."""
    for group in dict.fromkeys(row.group for row in rows if row.group and row.costs):
        times = {row.name: row.costs[1].cpu for row in rows if row.group == group and row.costs}
        middle, slowest = median(times.values()), max(times, key=times.__getitem__)
        yield (
            f"{group}: the median of {len(times)} is {middle:.3g} s; the slowest is {slowest}, "
            f"at {times[slowest] / middle:.1f} times that."
        )
        for name, seconds in times.items():
            if seconds > MOST_EXCESS * middle:
                yield f"**Slow:** {name} takes {seconds / middle:.1f} times its group's median."
    for row in rows:
        if row.failure:
            yield f"**Failed:** {row.name} ({row.route}): {' '.join(row.failure.split())}"
        elif (ratio := growth(row) or 0) > MOST_GROWTH:
            yield f"**Steep:** {row.name} ({row.route}) costs {ratio:.1f} times as much at ×10."
