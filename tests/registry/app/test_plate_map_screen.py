"""Painting a plate in a browser, whose readings follow a known curve."""

import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics
from browsing import settle

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def export(path, values):
    rows, columns = list("ABCDEFGHIJKLMNOP"[: len(values)]), range(1, values.shape[1] + 1)
    noisy = values + np.random.default_rng(0).normal(0, 0.004, values.shape)
    pd.DataFrame(noisy.round(3), rows, columns).to_csv(path)
    return path


def pixel(page, row, column):
    """Find a well by its row's letter and its column's number. Without one, find the other."""
    find = """(box) => Object.fromEntries([...box.querySelectorAll("text[font-size='9']")].map(
        (label) => [label.textContent, label.getBoundingClientRect()]))"""
    boxes = page.get_by_role("application").evaluate(find)
    across, down = boxes[str(column or "A")], boxes[str(row or 1)]
    return across["x"] + across["width"] / 2, down["y"] + down["height"] / 2


def selected(page, wells):
    expect(page.get_by_label("Selected wells")).to_have_value(wells)
    settle(page)


def answers(plate, layout, quantity):
    found = kinetics.compare(plate, layout=layout).to_frame("answers")
    return found[found.quantity == quantity].set_index("condition")["value"]


def test_a_map_is_painted_undone_saved_and_used_again(user, tmp_path):
    doses, values = 100 / 3.0 ** np.arange(9), np.full((8, 12), 0.05)
    values[:, 9:11] = 0.25, 1.25
    values[:4, :9], values[4:, :9] = (0.25 + doses / (doses + lc50) for lc50 in (1, 5))
    page, plate = user.page, export(tmp_path / "plate.csv", values)
    user.open(plate)
    for column, role in ((10, "Untreated"), (11, "Full lysis"), (12, "Blank")):
        settle(page)
        page.mouse.click(*pixel(page, None, column))
        selected(page, f"A{column}:H{column}")
        user.press(role)
    page.get_by_label("Top dose, or a list").fill("100")
    page.get_by_label("Dilution").fill("3")
    for first, last, name in (("A", "D", "<b>X</b>"), ("E", "H", "=Y")):
        settle(page)
        user.drag(pixel(page, first, 1), pixel(page, last, 9))
        selected(page, f"{first}1:{last}9")
        page.get_by_label("Compound or sample").fill(name)
        expect(page.get_by_text("100 → 33.3 → 11.1")).to_be_visible()
        user.press("Paint treatment")
    expect(page.get_by_text("Ready, with 2 conditions: <b>X</b> and =Y")).to_be_visible()
    user.press("Undo")
    expect(page.get_by_text("Ready, with 1 condition:")).to_be_visible()
    user.press("Redo")
    user.visit(page.url)
    expect(page.get_by_text("Ready, with 2 conditions")).to_be_visible()
    layout = user.download("Save the map", tmp_path)
    found = answers(plate, layout, "lc50")
    assert found[["<b>X</b>", "=Y"]].tolist() == pytest.approx([1, 5], rel=0.03)

    user.open(export(tmp_path / "second.csv", 2 * values))
    expect(page.get_by_text("Paint the treated wells")).to_be_visible()
    (wrong := tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    for file, said in ((wrong, "notes.csv is not a plate map"), (layout, "Ready, with 2")):
        with page.expect_file_chooser() as chooser:
            user.press("Load a map")
        chooser.value.set_files(file)
        expect(page.get_by_text(said)).to_be_visible()


def test_effectors_and_a_factor_on_384_wells_by_keyboard(user, tmp_path):
    ratios, values = 32 / 2.0 ** np.arange(6), np.full((16, 24), 0.05)
    values[12:14, 18:], values[14:, 18:] = (0.25 + ratios / (ratios + half) for half in (2, 8))
    values[:, :2] = 0.25, 1.25
    page, plate = user.page, export(tmp_path / "plate.csv", values)
    user.open(plate)

    def select(text, wells):
        settle(page)
        page.get_by_label("Selected wells").fill(text)
        page.keyboard.press("Enter")
        selected(page, wells)

    grid = page.get_by_role("application")
    for key in ("ArrowDown", *["Shift+ArrowDown"] * 3):
        grid.press(key)
    selected(page, "A1:D1")
    page.get_by_role("button", name="Untreated").press("Enter")
    for text, wells, role in (("2", "A2:P2", "Full lysis"), ("3-4", "A3:P4", "Blank")):
        select(text, wells)
        page.get_by_role("button", name=role).press("Enter")
    select("p24:m19", "M19:P24")
    page.get_by_role("tab", name="Effectors").press("Enter")
    page.get_by_label("Effector cells").fill("NK")
    page.get_by_label("Top E:T, or a list").fill("32:1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Ready, with 1 condition: NK")).to_be_visible()
    page.get_by_role("tab", name="Factor").press("Enter")
    for wells, level in (("M19:N24", "K562"), ("O19:P24", "Raji")):
        select(wells.lower(), wells)
        page.get_by_role("textbox", name="Factor").fill("cell line")
        page.get_by_label("Level").fill(level)
        page.keyboard.press("Enter")
    expect(page.get_by_text("Ready, with 2 conditions")).to_be_visible()
    found = answers(plate, user.download("Save the map", tmp_path), "lc50")
    assert found.tolist() == pytest.approx([2, 8], rel=0.05)
