import kinetics_registry as kinetics


def test_only_models_that_fit_the_histograms_are_heard_on_a_change(shared):
    # Each fit to histograms has weights of its own, so a poor one can have the least objective.
    results = kinetics.compare(
        shared / "flow" / "MR-70" / "samples.csv",
        ["cyton2-loss", "branching-destiny", "birth-death"],
        dye="Comp-450_50 (V)-A",
        bootstrap=0,
    )
    assert not any("birth-death" in change.models for change in results.changes)
    (survival,) = [change for change in results.changes if change.quantity == "survival"]
    assert (survival.condition, survival.verdict) == ("KO", "higher")
