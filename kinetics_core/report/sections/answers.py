"""The report's sections on the answers, and on how they change between conditions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ...answers import Answer, Change
from ...text.wording import DASH, capitalised, counted, number, p_cell
from ..charts.panel import Panel
from ..digest import Digest, QuantityAt, grouped_by
from ..document import Chart, Part, Section, Table, Text
from ..groups import Dots, Groups, Series
from ..prose.changes import Compared, comparisons, signed, support
from ..prose.factorial import as_change, interaction_title, trend_title
from ..prose.misfit import misfit_sections
from ..prose.treatments import FINDINGS, Row, rows_of
from .answer_plots import NAMED, course, course_panels, dot_panel, is_upright

#: Tables longer than the first of these are folded away, and end at the second.
_OPEN, _ROWS = 24, 500
#: Beyond this many panels of overlaid groups, none is drawn.
_OVERLAYS = 12


def answers_section(digest: Digest, groups: Groups) -> Section:
    """Show the leading kind of quantity as dot plots and a table, and then the other kind."""
    parts: list[Part] = []
    for i, names in enumerate(digest.kinds):
        measured = names[0] in digest.measured
        own = _kind(digest, groups, names, "measured" if measured else "fitted")
        title = "Measured in the wells, with no model" if measured else "From the models"
        parts += [Section(title, own)] if i else own
    quantities = [q for name in digest.endpoints if (q := digest.quantity(name)).definition]
    meanings = {
        "Quantity": [capitalised(quantity.label) for quantity in quantities],
        "Meaning": [quantity.definition for quantity in quantities],
        "In tables and options": [quantity.name for quantity in quantities],
    }
    defined = Section("What each quantity means", [Table(meanings)] * bool(quantities), True)
    return Section("Answers", [*parts, defined, *misfit_sections(digest)] if parts else [])


def _kind(digest: Digest, groups: Groups, names: Sequence[str], kind: str) -> list[Part]:
    courses = [name for name in names if len(course(digest, name)[1]) > 1]
    endpoints = [groups.headline(digest, name) for name in names]
    leading = names is digest.kinds[0]
    parts: list[Part] = _courses(digest, groups, courses, kind)
    if len(groups.members) > 1 or groups.by_donor:
        dots = _dots(digest, groups, endpoints, kind)
        parts += [dots] if leading or not parts else [Section("As dot plots", [dots], True)]
    every = [endpoint for name in names for endpoint in digest.endpoints[name]]
    full = len(every) > len(endpoints)
    if len(digest.data.conditions) == 1 and full:
        return [*parts, _limited("Every answer", _by_place(digest, every), kind, leading)]
    if groups.by_donor:
        caption = (
            f"Means over each group's units ({groups.unit}), geometric for positive quantities, "
            "with 95% intervals. A group in which some values are only limits has its median."
        )
        parts.append(
            _limited("Group means", _by_group(digest, groups, endpoints), kind, leading, caption)
        )
    shown = (leading or not full) and not groups.by_donor
    parts.append(
        _limited(
            "Each condition", answer_columns(digest, list(map(digest.headline, names))), kind, shown
        )
    )
    if full:
        parts.append(_limited("Every answer", _by_place(digest, every), f"all-{kind}", False))
    return parts


def _limited(
    title: str, columns: dict[str, list[str]], name: str, shown: bool, caption: str = ""
) -> Part:
    """Fold a long table away, and cut a very long one short."""
    size = len(next(iter(columns.values())))
    caption = caption or "Brackets hold 95% intervals."
    if size > _ROWS:
        caption += f" Only the first {_ROWS} rows are shown; the CSV tables have them all."
    table = Table({h: column[:_ROWS] for h, column in columns.items()}, caption, name=name)
    return table if shown and size <= _OPEN else Section(title, [table], folded=True)


def answer_columns(
    digest: Digest, endpoints: Sequence[QuantityAt], rows: int = _ROWS + 1
) -> dict[str, list[str]]:
    """Tabulate some endpoints, with a row for each of the first conditions."""
    names = list(digest.data.conditions[:rows])
    return {"Condition": names} | {
        digest.title(e): [digest.value(digest.answers[e].get(name)) for name in names]
        for e in endpoints
    }


def _by_place(digest: Digest, endpoints: Sequence[QuantityAt]) -> dict[str, list[str]]:
    """Tabulate quantities with a row for each condition at each time or concentration."""
    places = sorted({e._replace(quantity="") for e in endpoints}, key=lambda e: e.order)
    pairs = ((name, place) for name in digest.data.conditions for place in places)
    rows, columns = list(islice(pairs, _ROWS + 1)), dict[str, list[str]]()
    if len(digest.data.conditions) > 1:
        columns["Condition"] = [name for name, _ in rows]
    columns["At"] = [digest.place(place).removeprefix("at ") for _, place in rows]
    for quantity in grouped_by(endpoints, lambda endpoint: endpoint.quantity):
        found = (digest.answers.get(p._replace(quantity=quantity), {}).get(n) for n, p in rows)
        columns[digest.title(QuantityAt(quantity))] = list(map(digest.value, found))
    return columns


def _by_group(
    digest: Digest, groups: Groups, endpoints: Sequence[QuantityAt]
) -> dict[str, list[str]]:
    columns = {
        "Group": list(map(groups.name, groups.members)),
        "n": [str(len(members)) for members in groups.members.values()],
    }
    for endpoint in endpoints:
        found, ratio = groups.dots_of(digest, endpoint), digest.quantity(endpoint.quantity).ratio
        columns[digest.title(endpoint)] = [
            _centre(digest, found[cell], ratio) if cell in found else DASH
            for cell in groups.members
        ]
    return columns


def _centre(digest: Digest, dots: Dots, geometric: bool) -> str:
    if not dots.sides.any():
        mean, low, high = (v if np.isfinite(v) else None for v in dots.interval(geometric))
        return digest.value(Answer("", "", value=mean, low=low, high=high))
    # Each limit may stand for any value beyond it, which bounds the median.
    low, high = (
        float(np.median(np.where(dots.sides == side, side * 1e300, dots.values)))
        for side in (-1, 1)
    )
    if max(-low, high) > 1e299:
        ends = [end if abs(end) < 1e299 else None for end in (low, high)]
        return (
            f"median {digest.value(Answer('', '', low=ends[0], high=ends[1]))}"
            if any(ends)
            else DASH
        )
    return f"median {' to '.join(dict.fromkeys(map(number, (low, high))))}"


def summary_columns(
    digest: Digest, groups: Groups, names: Sequence[str], rows: int
) -> dict[str, list[str]]:
    """Tabulate some quantities briefly, by group if there are donors."""
    endpoints = [groups.headline(digest, name) for name in names]
    if groups.by_donor:
        return {h: column[:rows] for h, column in _by_group(digest, groups, endpoints).items()}
    return answer_columns(digest, endpoints, rows)


def _dots(digest: Digest, groups: Groups, endpoints: Sequence[QuantityAt], kind: str) -> Chart:
    def panels() -> list[Panel]:
        return [dot_panel(digest, groups, endpoint) for endpoint in endpoints]

    count, name = len(groups.members), f"answers-{kind}"
    if count > NAMED:
        caption = "Every condition that has a value, in order, within its 95% interval (shaded)."
        return Chart(name, caption, panels, 3, 1.4)
    caption = "Estimates with 95% intervals. "
    if groups.by_donor or kind == "measured":
        caption = f"Each point is one {groups.unit}; bars are means with 95% intervals. "
    if any(digest.point(a)[1] for e in endpoints for a in digest.answers[e].values()):
        caption += "A hollow arrowhead is only a limit, and the value lies beyond it."
    if is_upright(groups):
        return Chart(name, caption, panels, 3, 1.6, aspect=1.6)
    height = 0.25 + count * (0.3 if groups.by_donor else 0.17 if count < 25 else 0.13)
    return Chart(name, caption, panels, 5, height, share_y=True)


def _courses(digest: Digest, groups: Groups, names: Sequence[str], kind: str) -> list[Part]:
    if not names or len(groups.overlays) > _OVERLAYS:
        return []
    caption = "Estimates with 95% intervals."
    if groups.by_donor or kind == "measured":
        caption = (
            f"Means ± SEM, with the {groups.unit} as the unit; any pale point is one of those."
        ) + groups.merging

    def panels(own: Sequence[str], overlays: Mapping[str, list[Series]]) -> list[Panel]:
        return [panel for name in own for panel in course_panels(digest, groups, name, overlays)]

    charts: list[Part] = []
    for overlays in groups.figures:
        if len(overlays) == 1:
            make, columns = partial(panels, names, overlays), 3 if len(groups.figures) == 1 else 5
            height = 1.6 if len(groups.figures) == 1 else 1.15
            charts.append(Chart(f"courses-{kind}", caption, make, columns, height, aspect=2.0))
            continue
        for name in names:
            make, text = partial(panels, [name], overlays), digest.quantity(name).label
            text = f"{capitalised(text)}. {caption}"
            charts.append(Chart(f"course-{name}", text, make, 3, 1.5, share_y=True, aspect=2.0))
    shown = max(2, min(len(groups.figures), 4))
    return [*charts[:shown], Section("More of these plots", charts[shown:], folded=True)]


def changes_section(digest: Digest) -> Section:
    """Tabulate each comparison's changes side by side, and then every test in full."""
    groups = comparisons(digest)
    if not groups:
        return Section("Changes", [])
    first = list(groups.items())
    if len(first) > _OPEN:  # Those that changed come first.
        first.sort(key=lambda item: not any(change.verdict in FINDINGS for change in item[1]))
    del first[_ROWS + 1 :]
    against = len({compared.control for compared in groups}) > 1
    title = "Comparison" if against else f"Against {first[0][0].control}"
    tested = {QuantityAt.of(change) for _, changes in first for change in changes}
    by_name = grouped_by(sorted(tested, key=lambda e: e.order), lambda e: e.quantity)
    names = sorted(by_name, key=digest.rank)
    kind = [n for n in names if (n in digest.measured) == (names[0] in digest.measured)]
    columns = {title: [compared.title(against) for compared, _ in first]}
    for endpoint in (by_name[name][-1] for name in kind):
        own = ([c for c in changes if QuantityAt.of(c) == endpoint] for _, changes in first)
        cells = [_starred(digest, found[0]) if found else DASH for found in own]
        columns[capitalised(digest.name(endpoint))] = cells
    caption = (
        "Changes with 95% intervals, each on its own. A star marks those that hold at the 5% level "
        "after correction for the number of tests. One that is not detected may be as large as "
        "its interval."
    )
    every = [change for _, changes in first for change in changes][: 4 * _ROWS]
    left = len(digest.results.changes) - len(every)
    more = [Text(f"changes.csv has {counted(left, 'more test')}.")] * bool(left)
    return Section(
        "Changes",
        [
            _limited("Each comparison", columns, "changes", True, caption),
            Section("Every test", [_tests(digest, every), *more], folded=True),
            _further(digest, "interactions", "Interactions", interaction_title),
            _further(digest, "trends", "Trends with dose", trend_title),
        ],
    )


def _further(digest: Digest, table: str, heading: str, title: Callable[[Row], str]) -> Section:
    rows = rows_of(digest.results, table)[:_ROWS]
    tests = [_tests(digest, list(map(as_change, rows)), list(map(title, rows)))] if rows else []
    return Section(heading, tests, folded=True)


def _starred(digest: Digest, change: Change) -> str:
    return signed(digest, change) + " *" * (change.verdict in FINDINGS)


def _tests(digest: Digest, changes: Sequence[Change], titles: Sequence[str] = ()) -> Table:
    columns: dict[str, list[Any]] = {
        "Comparison": [*titles] or [Compared.of(change).title() for change in changes],
        "Quantity": [digest.name(QuantityAt.of(change)) for change in changes],
        "Change (95% interval)": [signed(digest, change) for change in changes],
        "p": [p_cell(change.p_value) for change in changes],
        "Corrected p": [p_cell(change.p_adjusted) for change in changes],
        "Verdict": [
            "no verdict" if c.verdict == "none" else f"{c.verdict} {support(c)}".strip()
            for c in changes
        ],
        "Note": [change.note for change in changes],
    }
    marked = [i for i, change in enumerate(changes) if change.verdict in FINDINGS]
    return Table({h: column for h, column in columns.items() if any(column)}, marked=marked)
