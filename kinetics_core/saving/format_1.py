"""Files of format 1 as today's documents. Each function returns None if a checksum fails."""

import hashlib
import json
from typing import Any

from .sealed import Document, checksum

#: The records whose classes format 1 named. They are now known by the field that holds them.
_RECORDS = {"Study", "Dataset", "Origin", "Candidate", "Setting", "Bootstrap"}
_RECORDS |= {"HistogramModel", "Scales", "Spread"}


def surrogate(document: Document) -> Document | None:
    header = {key: document.pop(key, None) for key in ("type", "format", "sha256")}
    return document if header["sha256"] == checksum(json.dumps(document), True) else None


def results(document: Document) -> Document | None:
    if document.pop("checksum", None) != hashlib.sha256(json.dumps(document).encode()).hexdigest():
        return None
    _forget_classes(document["stored"])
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
