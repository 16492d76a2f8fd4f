import numpy as np
import pytest

import kinetics_registry
from kinetics_plugins.responses import choose, export, sample


def response(dose, level):
    return {"bound": 200 * dose / (0.1 + dose) * level, "free": level**2 - dose}


@pytest.fixture(scope="session")
def host():
    return kinetics_registry.Registry()


@pytest.fixture(scope="session")
def truth():
    return lambda x: np.column_stack(list(response(*x.T).values()))


@pytest.fixture(scope="session")
def runs(host):
    return sample(host, response, {"dose": (0, 1), "level": (1, 2)}, ["bound", "free"], points=50)


@pytest.fixture(scope="session")
def fresh():
    return np.random.default_rng(5).random((500, 2)) + np.array([0, 1])


@pytest.fixture(scope="session")
def ranking(host, runs):
    return choose(host, runs)


@pytest.fixture(scope="session")
def predictor(ranking):
    return export(ranking, distil=False)


@pytest.fixture
def saved(predictor, tmp_path):
    predictor.save(tmp_path / "saved.json")
    return tmp_path / "saved.json"
