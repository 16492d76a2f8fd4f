"""Bytes to cells: encodings, separators, workbooks, limits."""

import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from kinetics_core import InputError
from kinetics_core.tables.source import Source

CLEAN = "condition,time,generation,count\nCafé µ,24.25,0,1234.5\nCafé µ,24.25,1,7\n"


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("é µ,24.25,1", "e\u0301\u00a0µ  ,24.25,1"),
        "Experiment 7; repeat, 2 May\n\n" + CLEAN + ",,,\nExported today\n",
        CLEAN.replace("condition,time,generation,count", "Treatment,TIME [h],Gen,Cell_Count"),
        CLEAN.replace("count\n", "count\n-,h,-,cells\n") + "Total,48.5,1,1241.5\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(text, table, content):
    found = table(text(content))
    assert found["condition"] == ["Café µ"] * 2
    assert (found["time"], found["count"]) == ([24.25] * 2, [1234.5, 7])


@pytest.mark.parametrize("separator, number", [(";", "1,234"), (";", "1.234"), (",", '"1,234"')])
def test_an_ambiguous_number_is_not_guessed(text, refusal, separator, number):
    path = text("time,generation,count\n0,0,".replace(",", separator) + number)
    assert "line 2" in (message := refusal(path))
    assert "1234 or 1.2340" in message


@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "is empty"),
        ("\ufeff \n,,\n", "is empty"),
        ("time,generation,count\n", "is empty"),
        (b"PK\x03\x04 not a zip", "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"\x89PNG\0\0\x81", "neither a workbook nor text"),
        (CLEAN.replace("\nC", '\n"C', 1), "line 2: a quotation mark"),
        (CLEAN.replace("1234.5", "1,234"), "234 lies beyond the last heading"),
        ('"two\nlines"\n' + CLEAN.replace(",7", ",x"), "line 5: count is 'x'"),
    ],
)
def test_a_bad_file_is_called_what_it_is(text, refusal, content, words):
    assert words in refusal(text(content))


def test_a_missing_file_and_a_folder_are_named(tmp_path, refusal):
    assert "no such file" in refusal(tmp_path / "absent.csv")
    assert "is a folder" in refusal(tmp_path)


def test_workbook_cells_keep_their_places_and_errors(book, refusal):
    rows = [
        [],
        [None, "time", "generation", "count"],
        [None, 0, 0, "#DIV/0!"],
        [None, 0, 1, "=1+1"],
    ]
    message = refusal(book({"notes": [["hello"]], "data": rows}))
    assert "sheet 'data', cell D3: count is '#DIV/0!'" in message
    assert "cell D4: count is '=(a formula with no saved result)'" in message


def test_a_far_off_cell_is_refused_before_the_sheet_is_laid_out(tmp_path, refusal):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(tmp_path / "far.xlsx")
    assert "spans 17,179,869,184 cells" in refusal(tmp_path / "far.xlsx")


def ods(path, rows):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0" '
            f'xmlns:table="{space}:table:1.0"><table:table table:name="S">{rows}</table:table>'
            "</office:document-content>",
        )
    return path


def test_repeats_in_ods_count_only_when_they_hold_something(tmp_path):
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
    cell = '<table:table-cell table:number-columns-repeated="{}" {}/>'
    value = 'office:value-type="float" office:value="3"'
    padded = row.format(1, cell.format(2, value)) + row.format(10**6, cell.format(1000, ""))
    assert Source(ods(tmp_path / "a.ods", padded)).sheets[0].rows == [[3, 3]]
    with pytest.raises(InputError, match="spans"):
        len(Source(ods(tmp_path / "b.ods", row.format(10**6, cell.format(1000, value)))).sheets)


def test_limits_cover_rows_and_what_a_file_unpacks_to(text, book, refusal, monkeypatch):
    assert "the limit is 2,000,000" in refusal(text("1\n" * 2_000_001))
    assert "the limit is 20,000" in refusal(text("1," * 20_000))
    path = book({"data": [["a" * 30_000]]})
    for module in ("source", "formats.unpacking"):
        monkeypatch.setattr(f"kinetics_core.tables.{module}.MAX_BYTES", 20_000)
    assert "unpacked, is larger" in refusal(path)
    assert "unpacked, is larger" in refusal(text(gzip.compress(bytes(30_000))))
    assert "is larger" in refusal(text("a" * 30_000))


def test_a_dataframe_is_read_with_its_index_gaps_and_durations(table):
    frame = pd.DataFrame(
        {
            "condition": [0.1, "0.1"],
            "time": pd.to_timedelta([2, 2], unit="D"),
            "generation": [0, 1],
            "count": pd.array([5, None], dtype="Int64"),
        }
    )
    found = table(frame.set_index("condition"))
    assert (found["condition"], found["time"], found["count"]) == (["0.1"] * 2, [48] * 2, [5, None])


def test_reading_a_file_does_not_import_pandas(text):
    code = f"import sys, kinetics_registry as k; k.read({str(text(CLEAN))!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "kinetics_core.tables" in modules
    assert "pandas" not in modules
