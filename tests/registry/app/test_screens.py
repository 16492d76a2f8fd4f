"""The app as its users meet it, in a real browser."""

import json
import os
import re
import zipfile

import pandas as pd
import pytest

import kinetics_registry as kinetics

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect

MARKUP = "<img src=x onerror=hacked()>${hacked()}`"
UNCLEAR = "Monday\ntime,day,generation,count\n" + "".join(
    f"{time},{day},{generation},{count * day**2}\n"
    for day in (1, 2)
    for time, generation, count in ((24, 0, 100), (24, 1, 20), (48, 0, 30), (48, 1, 77))
)


@pytest.fixture
def counts(tmp_path):
    """Two conditions that differ in their rate of division, and a study of them."""
    tables = [
        kinetics.simulate(
            "birth-death",
            {"division_rate": rate},
            times=[0, 24, 48, 72],
            replicates=3,
            seed=1,
            dead=False,
        ).assign(condition=name)
        for name, rate in (("WT", 0.04), (MARKUP, 0.02))
    ]
    text = "".join(t.to_csv(index=False, header=t is tables[0]) for t in tables)
    (path := tmp_path / "counts.csv").write_text(text)
    (tmp_path / "study.toml").write_text('models = ["birth-death"]\n[data]\npath = "counts.csv"\n')
    return path


def test_a_file_leads_to_a_figure_and_to_a_folder_that_repeats(user, counts, tmp_path, run):
    page, before = user.page, counts.read_bytes()
    user.open(counts)
    expect(page.get_by_label("Role of generation").first).to_have_value("generation")
    user.choose("Control", "WT")
    user.tick("Models", "birth-death")
    user.press("See the results")
    expect(page.locator(".k-document .k-h").first).to_have_text("Conclusion")
    expect(page.locator(".finding").first).to_contain_text(MARKUP)

    place = user.find_well(user.chart("total"), 5)
    page.mouse.click(*place)
    expect(page.locator(".k-chip")).to_have_text(re.compile(r"at 24 h, replicate \d"))
    expect(user.chart("total")).to_contain_text("Left out")
    signs = {"SVG": b"<?xml", "PNG": b"\x89PNG", "PDF": b"%PDF"}
    for kind, sign in signs.items():
        assert user.download(f"Save total-cells as {kind}", tmp_path).read_bytes().startswith(sign)

    user.go("Download")
    assert b"Conclusion" in user.download("Report", tmp_path).read_bytes()
    assert zipfile.is_zipfile(user.download("Workbook", tmp_path))
    saved, archive = (user.download(name, tmp_path) for name in ("Saved results", "Study folder"))
    zipfile.ZipFile(archive).extractall(tmp_path / "elsewhere")
    code, output, _ = run("run", tmp_path / "elsewhere" / archive.stem / "study.toml", "--json")
    again, shown = json.loads(output), json.loads(saved.read_text())
    assert code == 0 and shown["changes"]
    assert [again[key] for key in ("answers", "changes")] == [shown["answers"], shown["changes"]]
    assert len(kinetics.load(saved).study.data) < len(kinetics.read(counts))
    assert counts.read_bytes() == before

    user.open(saved)
    expect(page.locator(".finding").first).to_contain_text(MARKUP)
    user.open(archive)
    expect(page.locator(".k-chip")).to_have_count(1)
    user.go("Results")
    user.find_well(user.chart("total"))
    page.locator(".k-chip button").click()
    expect(page.locator(".k-chip")).to_have_count(0)
    assert not page.locator("img").count()


def test_a_question_and_a_bad_value_are_shown_at_their_cells(user, tmp_path):
    page, path = user.page, tmp_path / "unclear.csv"
    path.write_text(UNCLEAR.replace("48,1,0,30", "48,1,0,<b>many"))
    user.open(path)
    expect(page.locator("td.wrong")).to_have_text(["day", "<b>many"])
    user.choose("Role of day", "factor")
    expect(page.locator("td.wrong")).to_have_text(["<b>many"])
    expect(page.locator("tr.why")).to_contain_text("not a number")

    dragged = page.evaluate_handle("new DataTransfer()")
    dragged.evaluate("(d, text) => d.items.add(new File([text], 'unclear.csv'))", UNCLEAR)
    page.dispatch_event("main.k-body", "drop", {"dataTransfer": dragged})
    user.press("Add to this experiment")
    expect(page.get_by_text("2 conditions")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(page.locator("td.wrong")).to_have_text(["<b>many"])


def test_the_explorer_redraws_and_refits_within_locks_and_bounds(user, counts):
    page = user.page
    user.open(counts, counts.with_name("study.toml"))
    user.go("Explore")
    rate, picture = page.get_by_label("Value of division_rate"), user.chart("generations")
    best, drawn = float(rate.input_value()), picture.inner_html()
    assert best == pytest.approx(0.04, rel=0.1)

    page.get_by_role("slider", name="division_rate", exact=True).focus()
    page.keyboard.press("PageUp")
    expect(page.locator(".k-score")).to_contain_text("Misfit ×")
    assert float(rate.input_value()) > best and picture.inner_html() != drawn

    page.get_by_label("Upper bound of division_rate").fill("0.03")
    page.get_by_label("Value of death_rate").fill("0.001")
    user.press("Lock death_rate")
    user.press("Refit from here")
    expect(page.locator(".k-score")).to_have_text("At the best fit")
    expect(rate).to_have_value("0.03")
    expect(page.get_by_label("Value of death_rate")).to_have_value("0.001")
    user.press("Undo")
    expect(rate).to_have_value(f"{best:.4g}")


def test_a_well_is_left_out_and_put_back_by_keyboard_and_by_its_cross(user, counts):
    table = pd.read_csv(counts)
    table["count"] *= 1 + 0.3 * ((table.time == 24) & (table.replicate == 1))  # To stand apart.
    table.to_csv(counts, index=False)
    user.open(counts, counts.with_name("study.toml"))
    user.go("Explore")
    user.find_well(user.chart("total"), 4)
    user.page.keyboard.press("Enter")
    expect(user.chart("total")).to_contain_text("Left out")
    cross = user.chart("total").locator('path[fill="#d55e00"]').bounding_box()
    # The path also holds the legend's cross, which is above it and to its left.
    user.page.mouse.click(cross["x"] + cross["width"] - 4, cross["y"] + cross["height"] - 4)
    expect(user.page.locator(".k-chip")).to_have_count(0)


def test_a_long_fit_shows_what_has_finished_and_can_be_cancelled(user, counts):
    study = counts.with_name("study.toml")
    slow = '{use = "least-squares", starts = 40}'
    study.write_text(f'estimator = {slow}\nbootstrap = 300\n[data]\npath = "counts.csv"\n')
    user.open(counts, study)
    user.go("Results")
    expect(user.page.locator("th", has_text="Best so far")).to_be_visible()
    user.press("Cancel")
    expect(user.page.get_by_role("heading", name="Stopped")).to_be_visible()


def test_programs_are_refused_and_nothing_unreadable_leaves_a_blank_page(user, tmp_path):
    (script := tmp_path / "model.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    user.go("Open")
    user.drop(script)
    expect(user.page.get_by_role("alert")).to_contain_text("the app runs none")
    assert not (tmp_path / "ran").exists()

    (twin := tmp_path / "other" / script.name).parent.mkdir()
    twin.write_text("")
    user.drop(script, twin)
    expect(user.page.get_by_text("Several files are named model.py")).to_be_visible()

    (noise := tmp_path / "noise.xlsx").write_bytes(b"PK\x03\x04" + bytes(range(256)))
    user.open(noise)
    for screen in ("Data", "Results", "Explore", "Download"):
        user.go(screen)
        expect(user.page.locator(".k-problem")).to_contain_text("noise.xlsx")


def test_an_outside_model_appears_and_work_survives_a_restart(
    running, visit, install, counts, tmp_path
):
    site = install("lab", install.lagged, models={"lagged": "LaggedBirthDeath"}).parent
    env = os.environ | {"PYTHONPATH": str(site)}
    with running(tmp_path / "store", counts, env=env) as address:
        user = visit(address)
        user.tick("Models", "lagged")
        user.find_well(user.chart("data"))
        user.page.keyboard.press("Enter")
        expect(user.page.locator(".k-chip")).to_have_count(1)
        user.page.reload()
        expect(user.page.locator(".k-chip")).to_have_count(1)
    with running(tmp_path / "store", env=env) as address:
        user.visit(address)
        expect(user.page.locator(".k-chip")).to_have_count(1)
        user.press("Undo")
        expect(user.page.locator(".k-chip")).to_have_count(0)
        user.go("Explore")
        expect(user.page.get_by_role("combobox", name="Model")).to_have_value("lagged")
        expect(user.page.get_by_role("slider").first).to_be_visible()
