"""What the name of a well says of its role, its suppressors and its place on a plate."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.tables.grids import well_name

UNSTIMULATED, UNSTAINED, IGNORED = "unstimulated", "unstained", "ignore"
POPULATION = "population"
_NOT = r"(?:un|non|not|no|w/?o|without)[ _.-]?"
_DYE = r"dye|ctv|cfse|ctfr|cpd|pkh"
ROLES = {
    UNSTAINED: rf"{_NOT}(?:stain[a-z]*|label[a-z]*|{_DYE})|unst|blank|autofluor[a-z]*|"
    rf"(?:{_DYE})[ _-]?fmo|fmo[ _-]?(?:{_DYE})",
    IGNORED: r"comp(?:ensation)?(?:[ _-]?(?:controls?|beads))?|fmo|single[ _-]?stain\w*",
    UNSTIMULATED: rf"{_NOT}(?:stim[a-z]*|act(?:iv[a-z]*)?|prol[a-z]*|divided)|resting|ns|us",
}
SUPPRESSORS = r"[in]?t[ _-]?regs?|suppressors?|supp?|mdscs?|mscs?"
RESPONDERS = r"t[ _-]?(?:resp|conv|eff|con)s?|responders?|resp"
ALONE = rf"alone|only|{_NOT}(?:{SUPPRESSORS})"
_NUMBER = r"(\d+(?:\.\d+)?)"
_RATIO = re.compile(rf"(?<![\d.]){_NUMBER} ?(?::|[_-]?to[_-]?) ?{_NUMBER}(?::00)?", re.IGNORECASE)
# No file name can hold a colon everywhere, so people write 1-4 or 1_4.
_FILED_RATIO = re.compile(
    rf"(?<![^\W_])(?=[01][_-]|[\d.]+[_-][01]\b|[\d.]+[_-][01]_){_NUMBER}[_-]{_NUMBER}(?![^\W_])"
)


def word(pattern: str) -> re.Pattern[str]:
    """Match whole words, between which a digit or an underscore is a break too."""
    return re.compile(rf"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))(?:{pattern})(?![a-z])", re.I)


def role_in(name: str) -> str:
    """Return the role that a name states, or nothing."""
    name = normalize("NFKC", name)
    said = [role for role, pattern in ROLES.items() if word(pattern).search(name)]
    # The unstained tube among the compensation controls is often beads.
    return IGNORED if IGNORED in said and not word("fmo").search(name) else next(iter(said), "")


def well_named(text: str) -> str:
    """Return `A1` for `a01`, and nothing for what is no well."""
    return well_name(text.strip()) or ""


def find_ratios(names: Sequence[str]) -> list[re.Match[str] | None]:
    """Find a ratio in each name. `1-4` is one only among names of suppressors, or as a series."""
    found = [_RATIO.search(name) for name in names]
    if any(found):
        return found
    found = [_FILED_RATIO.search(name) for name in names]
    sizes = sorted({max(float(m[1]), float(m[2])) for m in found if m})
    steps = set(np.divide(sizes[1:], sizes[:-1]).tolist()) if all(sizes) else set()
    named = any(map(word(f"{SUPPRESSORS}|{ALONE}|ratio").search, names))
    series = len(sizes) > 2 and len(steps) == 1
    return found if series or (named and len(sizes) > 1) else [None] * len(names)


def suppressor_ratios(cells: Sequence[str], heading: str) -> Array:
    """Return suppressors per responder: 0 for responders alone, and NaN where nothing is said.

    A heading such as `Tresp:Treg` gives the order. Otherwise suppressors are the ones diluted.
    """
    pairs = np.full((len(cells), 2), np.nan)
    for pair, cell, found in zip(pairs, cells, find_ratios(cells)):
        if found:
            pair[:] = float(found[1]), float(found[2])
        elif fraction := re.fullmatch(r"(\d+) ?/ ?(\d+)", cell):
            pair[:] = float(fraction[1]), float(fraction[2])
        elif re.fullmatch(r"(\d+[.,]?|[.,]\d)\d*(e[+-]?\d+)?", cell, re.IGNORECASE):
            pair[:] = float(cell.replace(",", ".")), 1
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = pairs[:, 0] / pairs[:, 1]
        first, second = word(SUPPRESSORS).search(heading), word(RESPONDERS).search(heading)
        if first and second:
            flipped = second.start() < first.start()
        elif np.isinf(ratios).any() != (ratios == 0).any():
            flipped = bool(np.isinf(ratios).any())
        else:
            flipped = np.log(ratios[np.isfinite(ratios) & (ratios > 0)]).sum() > 0
        return (
            np.where((ratios != 0) | np.isinf(ratios).any(), 1 / ratios, 0) if flipped else ratios
        )
