"""Check a folder of results: `check_report.py FOLDER MODEL...`."""

import json
import sys
from pathlib import Path


def check(folder: Path, models: list[str]) -> None:
    fits = json.loads((folder / "results.json").read_text(encoding="utf-8"))["fits"]
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page or "image/svg" in page, "the report has no figure"
    for model in models:
        own = [fit for fit in fits if fit["model"] == model]
        assert own, f"{model} was not fitted"
        assert model in page, f"{model} is not in the report"
        for fit in own:
            founders = fit["parameters"]["founders"]
            assert founders["low"] < founders["value"] < founders["high"], (model, founders)
    print(f"{len(fits)} fits; {', '.join(models)} have intervals and are in the report.")


if __name__ == "__main__":
    check(Path(sys.argv[1]), sys.argv[2:])
