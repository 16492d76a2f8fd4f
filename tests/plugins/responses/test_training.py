import json

import attrs
import numpy as np
import pytest

import kinetics_registry
from kinetics_core import InputError, Trained
from kinetics_core.output import csv_text
from kinetics_core.predictor import Predictor
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.surrogate import Runs, Surrogate, predicted_at
from kinetics_plugins.responses import choose, export
from kinetics_plugins.responses.assay import response_dataset
from kinetics_plugins.surrogates.kriging import _Evidence


def learnt(host, runs, name, **options):
    model = host.create("surrogate", name, **options).trained(runs, np.random.default_rng(0))
    return lambda x: predicted_at(model, Runs.of(runs), x)


def test_the_default_is_accurate_and_drops_the_hopeless(ranking, predictor, fresh, truth):
    y = truth(fresh)
    assert (np.abs(predictor(fresh) - y).mean(axis=0) / np.ptp(y, axis=0)).max() < 1e-3
    dropped = {entry.model for entry in ranking if entry.fit.diagnostics["dropped"]}
    assert len(ranking) == 6 and {"linear", "svm", "random-forest"} <= dropped
    with pytest.raises(InputError, match="not fully cross-validated"):
        export(ranking[-1])


def test_bands_cover_about_95_percent_of_noisy_runs(host, truth):
    rng = np.random.default_rng(0)
    x = rng.random((2100, 2)) + np.array([0, 1])
    y = truth(x) + rng.normal(0, [4, 0.05], x.shape)
    data = response_dataset(Runs("ab", "yz", x[:100], y[:100]))
    low, high = export(choose(host, data, "gaussian-process")).band(x[100:])
    assert 0.9 < np.mean((low <= y[100:]) & (y[100:] <= high)) < 0.99


def test_linear_is_least_squares(host, runs, fresh):
    from sklearn.linear_model import LinearRegression

    seen = Runs.of(runs)
    expected = LinearRegression().fit(seen.x, seen.y).predict(fresh)
    assert learnt(host, runs, "linear")(fresh) == pytest.approx(expected)


def test_the_exported_machine_predicts_as_scikit_learn_does(host, runs, fresh):
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVR

    seen = Runs.of(runs)
    scale, y = Scaling.even(seen.x), seen.y[:, 0]
    machine = make_pipeline(StandardScaler(), SVR(gamma=0.25))
    expected = machine.fit(scale(seen.x), (y - y.mean()) / y.std()).predict(scale(fresh))
    found = (learnt(host, runs, "svm")(fresh)[:, 0] - y.mean()) / y.std()
    assert found == pytest.approx(expected, abs=5e-3)


def test_the_forest_agrees_with_scikit_learns_out_of_bag(host, runs, fresh):
    from sklearn.ensemble import RandomForestRegressor

    seen = Runs.of(runs)
    scale, y = Scaling.even(seen.x), seen.y[:, 0]
    other = RandomForestRegressor(200, oob_score=True, random_state=0).fit(scale(seen.x), y)
    fit = host.fit(runs, {"use": "random-forest", "trees": 200})
    gaps = predicted_at(fit.model, seen, fresh)[:, 0] - other.predict(scale(fresh))
    assert np.abs(gaps).mean() < 0.02 * np.ptp(y)  # Two forests of this size differ by 1%.
    own = np.abs(fit.diagnostics["held_out"][:, 0] - y).mean()
    assert own == pytest.approx(np.abs(other.oob_prediction_ - y).mean(), rel=0.15)


@pytest.mark.parametrize("name", ["ann", "network-ensemble"])
def test_networks_learn_a_smooth_response(host, runs, fresh, truth, name):
    errors = np.abs(learnt(host, runs, name)(fresh) - truth(fresh)).mean(axis=0)
    assert (errors / Runs.of(runs).spans).max() < 0.02


def test_the_evidence_has_the_gradient_of_its_values(runs):
    seen = Runs.of(runs)
    evidence = _Evidence(seen.x / [1, 2], seen.y[:, 0] / 400)
    at = evidence.starts()[-1]
    slopes = [(evidence(at + step)[0] - evidence(at - step)[0]) / 2e-5 for step in 1e-5 * np.eye(7)]
    assert evidence(at)[1] == pytest.approx(slopes, rel=1e-4, abs=1e-5)


def test_a_search_keeps_the_best_setting(host, runs):
    fit = choose(host, runs, "svm", search=True).best().fit
    tried = {row["gamma"]: row["error"] for row in fit.diagnostics["searched"]}
    assert set(tried) == {0.001, 0.01, 0.1, 0.25, 1}
    assert fit.model.gamma == min(tried, key=tried.get)


def test_the_common_criteria_and_stored_results_apply(host, runs, fresh, tmp_path):
    results = host.compare(runs, ["linear", "svm"], criteria=["cv-rmse", "aic"])
    assert results.best().model == "svm" and results.best().criteria["aic"] is None
    host.save(results, tmp_path)
    again = kinetics_registry.load(tmp_path / "results.json")
    assert export(again)(fresh) == pytest.approx(export(results)(fresh))


@attrs.frozen
class Mean(Surrogate):
    """Predicts each output's mean."""

    means: dict | None = None

    def trained(self, data, rng):
        runs = Runs.of(data)
        return attrs.evolve(self, means=dict(zip(runs.outputs, runs.y.mean(axis=0))))

    def predict(self, values, design):
        return np.array([self.means[name] for name in design["output"]])


def test_an_outside_surrogate_is_ranked_and_saved_by_distillation(registry, runs, fresh):
    registry.add("mean", Mean)
    results = choose(registry, runs, ["mean", "linear"])
    assert [entry.model for entry in results] == ["linear", "mean"]
    saved = export(choose(registry, runs, "mean"))
    assert saved(fresh[0]) == pytest.approx(Runs.of(runs).y.mean(axis=0), rel=0.01)


def test_the_command_trains_reports_and_spares_its_table(run, runs, tmp_path):
    table, out = tmp_path / "runs.csv", tmp_path / "s.json"
    table.write_text(text := csv_text(runs.assay.table(runs)))
    words = ["surrogate", "train", table, "--inputs", "dose,level", "--outputs", "bound,free"]
    words += ["--model", "svm", "--set", "gamma=1"]
    code, printed, _ = run(*words, "--out", out, "--report", tmp_path / "report", "--json")
    assert code == 0 and json.loads(printed)["fits"][0]["criteria"]["cv-mae"] > 0
    assert Predictor.load(out).about["model"]["gamma"] == 1
    assert "Predicted against true" in (tmp_path / "report/report.html").read_text()
    assert run(*words, "--out", table)[0] == 2 and table.read_text() == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,yy\n1,2\n", "no column 'y'. Did you mean 'yy'?"),
        ("a,y\n1,2\n2,\n", "line 3: y is empty"),
        ("a,y\n1,2\n2,3\n", "needs from 10"),
        ("a,y,y\n1,2,3\n", "several columns"),
    ],
)
def test_bad_tables_are_explained(run, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    words = ["--inputs", "a", "--outputs", "y", "--out", tmp_path / "s.json"]
    code, _, err = run("surrogate", "train", tmp_path / "t.csv", *words)
    assert code == 2 and message in err and not (tmp_path / "s.json").exists()


@pytest.mark.parametrize("size", [10, 24])
def test_flat_outputs_constant_inputs_and_repeated_runs_are_handled(host, size):
    x = np.resize(np.linspace(-1, 1, 10), size)
    runs = Runs(["a", "same"], ["y", "flat"], np.c_[x, 0 * x + 3], np.c_[x**2, 0 * x])
    results = choose(host, response_dataset(runs))
    assert len(results) == 6 and "flat is flat" in results.notes[0]
    low, high = export(results).band([0.5, 3])
    assert (low + high) / 2 == pytest.approx([0.25, 0], abs=0.02)


def test_the_race_does_not_depend_on_the_order_of_names_or_on_workers(host, runs):
    racing = {"use": "training", "drop_hopeless": True}
    results = host.compare(runs, ["linear", "gaussian-process"], estimator=racing, jobs=2)
    assert [entry.fit.diagnostics["dropped"] for entry in results] == [False, True]
    alone = host.compare(runs, ["gaussian-process"])
    assert results[0].criteria == alone[0].criteria


def test_a_named_surrogate_that_cannot_train_is_an_error(host, runs):
    with pytest.raises(InputError, match="inputs_per_split"):
        choose(host, runs, ["linear", {"use": "random-forest", "inputs_per_split": 9}])


def test_a_trained_surrogate_has_no_point_and_is_shown_as_any_fit_is(host, runs, tmp_path):
    results = host.compare(runs, ["linear"], criteria=["cv-mae", "cv-rmse"])
    host.save(results, tmp_path)
    seen = Runs.of(runs)
    rss = np.linalg.lstsq(np.c_[seen.x, np.ones(len(seen.x))], seen.y)[1].sum()
    for shown in (results, kinetics_registry.load(tmp_path)):
        trained = shown.best().fit
        assert isinstance(trained, Trained) and trained.rss == pytest.approx(rss)
        for subject in (shown, shown.best(), trained):
            assert "linear" in subject._repr_html_() and subject.draw().has_data()
    assert "could not be" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options", [{"noise": "log"}, {"bootstrap": 10}, {"estimator": "least-squares"}]
)
def test_what_only_fits_have_is_refused(host, runs, options):
    with pytest.raises(InputError) as caught:
        host.compare(runs, ["linear"], **options)
    assert caught.value.option in options


def test_the_worst_error_is_shown_with_its_inputs(host):
    from kinetics_plugins.responses import sample

    runs = sample(host, lambda a: float(a > 1.5), {"a": (1, 2)}, ["on"], grid=20)
    worst = choose(host, runs, "random-forest").to_frame("worst_errors").iloc[0]
    assert worst["worst_error"] > 0.25 and worst["inputs"] in ("a=1.47368", "a=1.52632")


def switch(a, b):
    return [a**2 / (0.01**2 + a**2) / (1 + b * b), np.exp(-a) * b]


def rough(a, b):
    return [np.sin(4 * a) + 0.03 * np.sin(1e4 * b), a * b + 0.03 * np.cos(1e4 * a)]


def waves(a, b):
    return [np.sin(9 * a) * np.cos(4 * b), np.cos(7 * a + 3 * b)]


@pytest.mark.parametrize(
    ("function", "points", "imitated"), [(switch, 40, True), (rough, 40, True), (waves, 600, False)]
)
def test_the_winner_becomes_networks_only_where_they_are_as_accurate(
    host, function, points, imitated
):
    from kinetics_core.predictor import Predictor
    from kinetics_plugins.responses import sample

    runs = sample(host, function, {"a": (0, 1), "b": (-1, 1)}, ["y", "z"], points=points)
    ranking = choose(host, runs, ["gaussian-process", "linear"])
    saved, winner = (
        Predictor.load(export(ranking).to_json().encode()),
        export(ranking, distil=False),
    )
    assert (saved.teacher is not None) == imitated

    low, high = np.transpose(list(saved.ranges.values()))
    x = np.vstack([low, high, np.random.default_rng(0).uniform(low, high, (500, 2))])
    ours, theirs = (np.abs(p(x) - np.transpose(function(*x.T))).mean(0) for p in (saved, winner))
    assert (ours <= 1.15 * theirs).all()
    assert np.array([saved(row) for row in x[:9].tolist()]) == pytest.approx(saved(x[:9]), abs=1e-4)
