"""`kinetics list` marks a plugin from when it fails to load until it is mended."""

from importlib import invalidate_caches


def test_a_broken_plugin_is_marked_once_it_is_known_to_be(run, tmp_path, monkeypatch):
    (about := tmp_path / "frail-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: frail\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[kinetics_core.criteria]\nfrail = frail_score:Aic\n")
    (module := tmp_path / "frail_score.py").write_text("import an_absent_library\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert "BROKEN" not in run("list", "criterion")[1]
    assert run("describe", "frail")[0] != 0
    assert "an_absent_library" in run("list", "criterion")[1]
    module.write_text("from kinetics_plugins.criteria.information import Aic\n")
    invalidate_caches()
    assert "BROKEN" not in run("list", "criterion")[1]
