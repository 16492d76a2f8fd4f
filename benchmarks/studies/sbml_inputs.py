"""Agreement of every kind of SBML input with libroadrunner on a file edited to hold it.

    python -m benchmarks.studies.sbml_inputs FOLDER [--models 100] [--bytes 150000]

FOLDER holds SBML files, such as those of BioModels. In each, one input of every kind that it has is
set to 1.7 times its value, and then all of those at once. Every species, and all else that changes,
is compared at three times, relative to its largest value. A model is passed over if libroadrunner
cannot solve the edited file, or disagrees with itself by 1e-6 at two tolerances.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import roadrunner

from kinetics_core import InputError
from kinetics_plugins.responses import symbols
from kinetics_plugins.responses.models.sbml import Sbml

TIMES = [0, 0.1, 1, 10]
ATTRIBUTES = {"concentration": "initialConcentration", "amount": "initialAmount"}


def edited(text: str, values: dict) -> str:
    """Write values into a file's text, as one would in an editor."""
    for symbol, value in values.items():
        reaction, _, key = symbol.id.rpartition(".")
        tag = {"compartment": "compartment"}.get(symbol.kind, "(?:localP|p)arameter")
        tag = "species" if symbol.is_species else tag
        start = re.search(rf'<reaction [^>]*\bid="{reaction}"', text).end() if reaction else 0
        found = re.compile(rf'<{tag}(?= )[^>]*? id="{key}"[^>]*>').search(text, start)
        bare = re.sub(r' (value|size|initialAmount|initialConcentration)="[^"]*"', "", found[0])
        attribute = (ATTRIBUTES | {"compartment": "size"}).get(symbol.kind, "value")
        written = bare.replace(" ", f' {attribute}="{value!r}" ', 1)
        text = text[: found.start()] + written + text[found.end() :]
        if not reaction:
            own = rf'<initialAssignment [^>]*symbol="{key}".*?</initialAssignment>'
            text = re.sub(own, "", text, flags=re.DOTALL)
    return re.sub(r"<listOfInitialAssignments>\s*</listOfInitialAssignments>", "", text)


def truth(text: str, keys: list[str]) -> list[np.ndarray]:
    runner, found = roadrunner.RoadRunner(text), []
    runner.integrator.maximum_num_steps = 50_000
    for tolerance in (1e-11, 1e-9):
        runner.integrator.relative_tolerance = tolerance
        runner.integrator.absolute_tolerance = tolerance * 1e-5
        found.append(np.array(runner.simulate(times=TIMES, selections=keys)))
        runner.resetToOrigin()
    return found


def kinds(text: str, declared: list) -> dict[str, list]:
    """Group a model's inputs by what makes them hard to set."""
    model, groups = ElementTree.fromstring(text).find("{*}model"), defaultdict(list)
    assignments = model.findall("{*}listOfInitialAssignments/*")
    assigned = {a.get("symbol") for a in assignments}
    feeding = {ci.text.strip() for a in assignments for ci in a.iterfind(".//{*}ci")}
    rated = {r.get("variable") for r in model.iterfind("{*}listOfRules/{*}rateRule")}
    fixed = {s.get("id") for s in model.iterfind(".//{*}species[@boundaryCondition='true']")}
    special = {
        "with its own initial assignment": assigned,
        "used by an initial assignment": feeding,
        "under a rate rule": rated,
        "boundary species": fixed,
    }
    for symbol in (s for s in declared if s.input and s.value):
        for kind in (symbol.kind, *(name for name, ids in special.items() if symbol.id in ids)):
            groups[kind].append(symbol)
    return groups


def gap(found: np.ndarray, wanted: np.ndarray) -> float:
    sizes = np.abs(wanted).max(axis=0)
    return float(np.max(np.abs(found - wanted) / (sizes + 1e-6 * np.median(sizes) + 1e-300)))


def gaps(path: Path, rng: np.random.Generator) -> dict[str, float]:
    text, declared, model = path.read_text(encoding="utf-8"), symbols(path), Sbml(path)
    shown = [s for s in declared if s.is_species or (s.changes and s.kind != "reaction")]
    keys = [f"[{s.id}]" if s.kind == "concentration" else s.id for s in shown]
    outputs = [f"{s.id}@{time}" for time in TIMES for s in shown]
    chosen = {k: [group[rng.integers(len(group))]] for k, group in kinds(text, declared).items()}
    chosen["all at once"] = list(dict.fromkeys(s for (s,) in chosen.values()))
    found = {}
    for kind, inputs in chosen.items():
        values = {symbol: 1.7 * symbol.value for symbol in inputs}
        wanted, rougher = truth(edited(text, values), keys)
        if gap(rougher, wanted) <= 1e-6:
            x = np.array(list(values.values())) * [[0.6], [1]]  # The first must leave no trace.
            y, _ = model.attempt([symbol.id for symbol in inputs], outputs, x)
            found[kind] = np.nan_to_num(gap(y[1].reshape(wanted.shape), wanted), nan=np.inf)
            if found[kind] > 1e-5:
                print(f"{path.name}, {kind}: {[s.id for s in inputs]} is off by {found[kind]:.2g}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=int, default=100)
    parser.add_argument("--bytes", type=int, default=150_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    roadrunner.Logger.disableLogging()
    rng, found, passed_over = np.random.default_rng(options.seed), defaultdict(list), 0
    paths = [p for p in sorted(options.folder.glob("*.xml")) if p.stat().st_size <= options.bytes]
    for path in rng.permutation(paths)[: options.models]:
        try:
            measured = gaps(path, rng)
        except (InputError, RuntimeError) as error:
            print(f"Passed over {path.name}: {str(error)[:110]}")
            measured = {}
        passed_over += not measured
        for kind, value in measured.items():
            found[kind].append(value)
    print(f"{'Input':34}{'models':>7}{'within 1e-5':>13}{'worst':>10}")
    for kind, values in sorted(found.items()):
        print(f"{kind:34}{len(values):7}{sum(v <= 1e-5 for v in values):13}{max(values):10.1e}")
    print(f"{passed_over} of {min(options.models, len(paths))} models were passed over.")


if __name__ == "__main__":
    main()
