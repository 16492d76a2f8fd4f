"""Files of format 1 as today's documents. Each function returns None if a checksum fails."""

import hashlib
import json
import re
from typing import Any

from .sealed import Document, checksum

#: The records whose classes format 1 named. They are now known by the field that holds them.
_RECORDS = {"Study", "Dataset", "Origin", "Candidate", "Setting", "Bootstrap"}
_RECORDS |= {"HistogramModel", "SimulatedModel", "Scales", "Spread"}
#: Estimates had no flags, and their notes held these words.
_FLAGS = {
    "withheld": "^not estimable($|;)",
    "undetermined": "^undetermined",
    "above-range": "above the highest",
    "below-range": "(^|; )below the lowest",
    "extrapolated": "extrapolated be",
    "limit-extrapolated": "limit is extrapolated",
}


def surrogate(document: Document) -> Document | None:
    header = {key: document.pop(key, None) for key in ("type", "format", "sha256")}
    return document if header["sha256"] == checksum(document, True) else None


def results(document: Document) -> Document | None:
    if document.pop("checksum", None) != hashlib.sha256(json.dumps(document).encode()).hexdigest():
        return None
    _forget_classes(document["stored"])
    for entry in document["fits"]:
        for estimate in (*entry["parameters"].values(), *entry["derived"]):
            flags = [flag for flag, words in _FLAGS.items() if re.search(words, estimate["note"])]
            estimate["stored"] = {"flags": flags}
    for fit in document["stored"]["fits"]:
        fit["other_optima"] = fit["diagnostics"].pop("rivals", [])
        fit["lost_replicates"] = fit["diagnostics"].pop("lost_replicates", 0)
    return document


def _forget_classes(data: Any) -> None:
    if isinstance(data, dict):
        if data.get("$") == "object" and not data["plugin"] and data["class"] in _RECORDS:
            del data["class"]
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        _forget_classes(item)
