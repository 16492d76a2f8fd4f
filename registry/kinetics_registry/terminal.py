"""Results as text for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kinetics_core import Entry, Estimate, Results

#: Conditions that get their own ranking and parameters, and a row of answers.
_IN_FULL, _ROWS = 16, 40


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Lay out rows of text in columns."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def summary(results: Results, width: int | None = None) -> str:
    """Give the conclusion and the answers, and then the models' ranking and own estimates.

    With a `width`, sentences and the table of answers are broken to fit it.
    """
    from kinetics_core.report.prose import treatments

    parts = [*_headline(results, width), *_highlights(results)]
    parts += (
        _each_condition(results, width)
        if len(results.by_condition) <= _IN_FULL
        else _overall(results, width)
    )
    parts.append(_wrapped(treatments.summary(results).splitlines(), width))
    return "\n\n".join(filter(None, parts))


def _wrapped(lines: Iterable[str], width: int | None) -> str:
    """Indent what runs over, so that each sentence still stands out."""
    if not width:
        return "\n".join(lines)
    wrapper = TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) if len(line) > width else line for line in lines)


def _headline(results: Results, width: int | None) -> list[str]:
    from kinetics_core.report.digest import Digest
    from kinetics_core.report.groups import Groups
    from kinetics_core.report.prose.conclusion import conclusion
    from kinetics_core.report.sections.answers import summary_columns
    from kinetics_core.text.table import text_table

    digest, groups = Digest(results), Groups(results)
    lines = _wrapped(
        ("warning: " * (t.style == "warning") + t.text for t in conclusion(digest)), width
    )
    total = len(groups.members if groups.by_donor else digest.data.conditions)
    more = f"\n… and {total - _ROWS:,} more; --out DIR writes them all." * (total > _ROWS)
    tables = [summary_columns(digest, groups, names, _ROWS) for names in digest.headed]
    return [lines, *(text_table(_turned(t) if total == 1 else t, width) + more for t in tables)]


def _turned(row: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """One condition's quantities read better one under another."""
    (name, *values), titles = (column[0] for column in row.values()), list(row)
    return {"Quantity" if name == "all" else name: titles[1:], "value (95% interval)": values}


def _highlights(results: Results) -> list[str]:
    parts = []
    for title, columns in results.study.data.assay.presentation().highlights(results).items():
        rows = zip(*([str(name), *map(_cell, column)] for name, column in columns.items()))
        parts.append(f"{title}\n{aligned(list(rows))}")
    return parts


def _overall(results: Results, width: int | None) -> list[str]:
    """Rank the models over conditions that are too many to show one by one."""
    from kinetics_core.inference.claims import standings

    wins = Counter(entry.model for entry in results if entry.rank == 1)
    heading = ("model", f"{results.study.criteria[0].name} difference", "conditions won")
    rows = [(model, _number(gap), str(wins[model])) for model, gap in standings(results).items()]
    more = (
        "Each condition's own ranking, parameters and warnings are in the report that --out DIR "
        "writes; --condition NAME prints one's."
    )
    return [aligned([heading, *rows]) * (len(rows) > 1), _wrapped([more], width)]


def _each_condition(results: Results, width: int | None) -> list[str]:
    """Give each condition's ranking, and its best model's estimates and warnings."""
    from kinetics_core.inference.claims import estimates, shown_fit, unsupported

    criterion, parts = results.study.criteria[0].name, []
    for condition, entries in results.by_condition.items():
        first, best = entries[0], shown_fit(entries)
        title = f"{condition}: {first.model}" + " ranks first" * (len(entries) > 1)
        aside = f", but with little or no division the estimates are those of {best.model}"
        if len(entries) > 1 and not first.rank:
            title = f"{condition}: not ranked, as {criterion} scores none of the models"
            parts.append(f"{title}; the estimates are those of {best.model}")
        else:
            parts.append(title + aside * (best is not first))
        heading = ("rank", "model", "parameters", "rss", criterion, "difference", "weight")
        parts.append(aligned([heading, *(_ranking(entry, criterion) for entry in entries)]))
        hidden = unsupported(best, results)
        if shown := [e for e in estimates(best) if e.name not in hidden]:
            heading_row = (best.model, "value", "95% interval", "unit", "")
            parts.append(aligned([heading_row, *map(_estimate, shown)]))
        if blank := dict.fromkeys(e.name for e in estimates(best) if e.name in hidden):
            parts.append(_wrapped([f"not estimable: {', '.join(blank)}"], width))
        if best.warnings:
            parts.append(_wrapped((f"warning: {warning}" for warning in best.warnings), width))
    return parts


def _cell(value: Any) -> str:
    if isinstance(value, float) or value is None:
        return _number(value if value == value else None)
    return str(value)


def _number(value: float | None, style: str = ".4g", missing: str = "-") -> str:
    if value is None:
        return missing
    return format(value, ".0f" if style == ".4g" and 9999 < abs(value) < 1e7 else style)


def _ranking(entry: Entry, criterion: str) -> tuple[str, ...]:
    return (
        str(entry.rank or "-"),
        entry.model,
        str(entry.whole.n_free),
        _number(entry.rss, ".6g"),
        _number(entry.criteria[criterion], ".6g"),
        _number(entry.differences.get(criterion)),
        _number(entry.weights.get(criterion), ".3f"),
    )


def _estimate(estimate: Estimate) -> tuple[str, ...]:
    places = (f"{key}={_cell(value)}" for key, value in estimate.at.items())
    name = " ".join([estimate.name, *places])
    ends = " to ".join(_number(end, missing="open") for end in (estimate.low, estimate.high))
    interval = "fixed" if estimate.fixed else "-" if ends == "open to open" else ends
    return name, _number(estimate.value), interval, estimate.unit, estimate.note
