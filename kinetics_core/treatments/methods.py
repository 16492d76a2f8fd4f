"""How conditions were compared, as sentences for a paper."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..text.wording import listed

if TYPE_CHECKING:
    from ..results import Results

_TABLES = {
    "interactions": "Interactions were tested as differences between changes, and corrected apart.",
    "trends": "Trends were tested as slopes on the logarithm of the dose, and corrected apart.",
    "half_effects": "Half-effect doses come from Hill curves fitted by generalised least squares.",
    "combinations": "Each combination was tested against the sum of its single drugs' effects.",
    "overall": "Each condition was also compared with its control as a whole, by an F test.",
    "sharing": "Shared parameters were tested against separate ones by F tests.",
    "nested": "Nested models were compared by F tests.",
}


def sentences(results: Results) -> list[str]:
    """Describe every test that was used, and no other."""
    tested = [change for change in results.changes if change.p_value is not None]
    said = []
    if tested:
        within = " within each combination of the other factors" * any(c.within for c in tested)
        tests = listed(dict.fromkeys(change.test for change in tested), 8)
        scale = ", on the logarithmic scale for ratios" * any(c.measure == "ratio" for c in tested)
        said.append(f"Conditions were compared{within} by the two-sided {tests}{scale}.")
    if models := dict.fromkeys(model for change in tested for model in change.models):
        several = any(len(change.models) > 1 for change in tested)
        median = ", and the test with the median evidence is reported" * several
        said.append(f"Fitted quantities were compared under {listed(models, 20)}{median}.")
    if any(None in (change.low, change.high) for change in tested):
        said.append("A value that the data bound on one side only was entered as that bound.")
    if len(tested) > 1:
        said.append(
            "P-values were corrected over all of these tests by the Holm–Šidák method, allowing "
            "for the correlation between quantities; verdicts are at the 5% level."
        )
    if tested and (primary := results.study.primary):
        each = ", for each factor" * (len({change.factor for change in tested}) > 1)
        said.append(
            f"The primary endpoint, {primary}, was named in advance and corrected apart{each}."
        )
    return said + [text for table, text in _TABLES.items() if table in results.treatments]
