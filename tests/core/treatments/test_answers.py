import json

import attrs
import numpy as np
import pytest
from scipy import stats

from kinetics_core import Measurement, Quantity
from kinetics_plugins.counts.assay import GenerationCounts


@attrs.frozen
class Totals(GenerationCounts):
    """Counts whose one quantity is the undivided cells at 48 h."""

    name = "generation-counts"

    def quantities(self, data):
        return [Quantity("undivided", "undivided cells", unit="cells", ratio=False)]

    def measurements(self, data):
        wells = data.take((data["time"] == 48) & (data["generation"] == 0))
        return [Measurement("undivided", wells["condition"], wells.unit, wells.observed, 48.0)]


def test_a_measured_answer_is_students_interval_and_survives_saving(registry, tmp_path):
    table = registry.simulate("birth-death", times=[24, 48, 72], replicates=4, seed=2, dead=False)
    registry.add("totals", Totals)
    data = attrs.evolve(registry.read(table), assay=Totals())
    results = registry.compare(data, "birth-death", out=tmp_path)
    values = table.query("time == 48 and generation == 0")["count"].to_numpy(float)
    (answer,) = results.answers
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (answer.value, answer.low, answer.high) == pytest.approx((np.mean(values), *expected))
    assert json.loads((tmp_path / "results.json").read_text())["changes"] == []
    assert registry.load_results(tmp_path).answers == results.answers
    assert list(results.to_frame("changes"))[:4] == ["condition", "control", "within", "quantity"]
