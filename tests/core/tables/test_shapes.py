"""Tables as people lay them out: stacked, in sheets, as Prism has them, and as percentages."""

import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pytest

import kinetics_registry as kinetics
from kinetics_core import InputError

DOSES = [0, 0.1, 1, 10, 100]
#: Two drugs, with two replicates each.
READINGS = [
    [round(100 / (1 + d / half) + n, 2) for half in (1, 9) for n in (0.25, 1.5)] for d in DOSES
]
BODY = "".join(f"{d},{','.join(map(str, row))}\n" for d, row in zip(DOSES, READINGS))


def read(text, **options):
    return kinetics.read(text.replace("|", "\n").encode(), **options)


def wells(data):
    return sorted(zip(data["condition"].tolist(), data["concentration"].tolist(), data.observed))


def workbook(sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


EXPECTED = sorted(
    ("AABB"[i], d, value) for d, row in zip(DOSES, READINGS) for i, value in enumerate(row)
)


@pytest.mark.parametrize(
    "header",
    [
        "Dosis (µM),A,A,B,B",
        "conc,A,,B,",
        ",A,,B,",
        "[Drug] nM,A,,B,|,Y1,Y2,Y1,Y2",
        ",A,,B,|dose,rep 1,rep 2,rep 1,rep 2",
        ",A,,B,|dose,1,2,1,2",
        "A title||dose,A:Y1,A:Y2,B:Y1,B:Y2",
        "dose,A_1,A_2,B_1,B_2",
        "dose,A,A.1,B,B.1",
    ],
)
def test_groups_of_replicate_columns(header):
    assert wells(read(f"{header}|{BODY}")) == EXPECTED


def test_summaries_beside_replicates_are_named_and_not_pooled():
    data = read(f"dose,rep 1,rep 2,mean,SD|{BODY}")
    assert sorted(data.observed) == sorted(value for row in READINGS for value in row[:2])
    assert {role.heading for role in data.roles if role.role == "ignore"} == {"mean", "SD"}


def test_a_fault_in_a_group_is_placed_in_the_users_file():
    with pytest.raises(InputError, match="line 3") as caught:
        read(f"dose,A,A,B,B|{BODY}".replace(str(READINGS[1][2]), "oops"))
    assert caught.value.cell == (2, 3)


def prism(x, columns, tag="XColumn"):
    def cells(values):
        marked = (value if str(value)[0] == "<" else f"<d>{value}</d>" for value in values)
        return f"<Subcolumn>{''.join(marked)}</Subcolumn>"

    ys = "".join(
        f"<YColumn><Title>{title}</Title>{''.join(map(cells, own))}</YColumn>"
        for title, own in columns.items()
    )
    return (
        '<?xml version="1.0"?><GraphPadPrismFile xmlns="http://graphpad.com/prism/Prism.htm">'
        f"<Table><Title>Data 1</Title><{tag}>{cells(x)}</{tag}>{ys}</Table></GraphPadPrismFile>"
    ).encode()


@pytest.mark.parametrize("tag", ["XColumn", "RowTitlesColumn"])
def test_a_prism_file_of_doses(tag):
    columns = [list(column) for column in zip(*READINGS)]
    assert wells(kinetics.read(prism(DOSES, {"A": columns[:2], "B": columns[2:]}, tag))) == EXPECTED
    columns[0][2] = '<d Excluded="1">7.5</d>'
    data = kinetics.read(prism(DOSES, {"A": columns[:2], "B": columns[2:]}, tag))
    assert len(data) == 19 and "7.5" in data.excluded[0]


def test_prism_files_of_counts():
    totals = kinetics.read(prism([0, 20, 44], {"WT": [[900, 700, 410], [950, 720, 400]]}))
    assert (totals["time"].tolist(), totals["generation"].max()) == ([0, 20, 44] * 2, 0)
    columns = {"Gen 0": [[9, 4, 1], [8, 3, 2]], "Gen 1": [[0, 6, 19], [0, 7, 17]]}
    table = kinetics.read(prism([0, 24, 48], columns)).to_frame()
    assert table.query("time == 24 and replicate == '2'")["count"].tolist() == [3, 7]
    with pytest.raises(InputError, match="damaged Prism"):
        kinetics.read(prism([0], columns)[:-9])


@pytest.mark.parametrize("heading", ["log[drug] (M)", "log10 conc", ""])
def test_logarithms_of_doses(heading):
    data = read(f"{heading},A,A|-9,99.5,98.1|-8,90.2,91.3|-7,50.4,48.7|-6,9.5,11.2")
    assert data["concentration"][:4] == pytest.approx([1e-9, 1e-8, 1e-7, 1e-6])
    assert data.meta["concentration_unit"] == "M"


def test_counted_deaths_are_shares_alive():
    for text in ("conc,n,dead|0,20,1|5,40,30", "conc,alive,dead|0,19,1|5,10,30"):
        data = read(text)
        assert (data.observed.tolist(), data["total"].tolist()) == ([0.95, 0.25], [20, 40])
        assert kinetics.read(data.to_frame())["total"].tolist() == [20, 40]


WT, KO = [[0, 9, 0], [24, 4, 5]], [[0, 8, 0], [24, 7, 1]]
HEAD = ["time", "G0", "G1"]


def merged(book):
    book["S"].merge_cells("A1:D1")
    book["S"].merge_cells("A3:A4")
    book["S"].merge_cells("A5:A6")


def hide(book):
    book["old"].sheet_state = "hidden"
    book.active = 1


@pytest.mark.parametrize(
    "content",
    [
        b"WT\ntime,G0,G1\n0,9,0\n24,4,5\n\nKO\ntime,G0,G1\n0,8,0\n24,7,1",
        b"time,G0,G1\nWT\n0,9,0\n24,4,5\nKO\n0,8,0\n24,7,1",
        b",WT,,KO,\ntime,G0,G1,G0,G1\n0,9,0,8,0\n24,4,5,7,1",
        b"x,time,G0,G1\nWT,0,9,0\nWT,24,4,5\nKO,0,8,0\nx,time,G0,G1\nKO,24,7,1",
        b"time,L/WT/G0 | Count,L/WT/G1 | Count,L/KO/G0 | Count,L/KO/G1 | Count\n"
        b"0,9,0,8,0\n24,4,5,7,1",
        b"Hours,generation,WT,KO\n0,0,9,8\n0,1,0,0.0\n24,0,4,7\n24,1,5,1",
        workbook({"WT": [HEAD, *WT], "KO": [HEAD, *KO], "notes": [["thawed twice"]]}),
        workbook({"old": [HEAD, [0, 1, 1]], "WT": [HEAD, *WT], "KO": [HEAD, *KO]}, hide),
        workbook(
            {
                "S": [
                    ["A title"],
                    ["x", *HEAD],
                    *[[name, *row] for name, rows in (("WT", WT), ("KO", KO)) for row in rows],
                ]
            },
            merged,
        ),
    ],
    ids=range(9),
)
def test_every_layout_of_two_conditions(content):
    data = kinetics.read(content)
    assert data.conditions == ("WT", "KO")
    assert data.observed.tolist() == [9, 0, 4, 5, 8, 0, 7, 1]


def test_names_on_the_first_row_alone_are_not_pooled():
    with pytest.raises(InputError, match="fill it in"):
        read("zqx,time,G0,G1|WT,0,9,0|,24,4,5|KO,0,8,0|,24,7,1")


def test_stacked_tables_in_different_units_are_refused():
    with pytest.raises(InputError, match="Use one unit"):
        read("WT|time,G0,G1|0,9,0|24,4,5|KO|time (d),G0,G1|0,8,0|1,7,1")


def test_durations_are_hours():
    def as_clock(book):
        for cell in book["S"]["A"][1:]:
            cell.number_format = "h:mm"

    rows = [HEAD, [0.5, 9, 0], [1.25, 4, 5], [datetime.timedelta(hours=72), 1, 30]]
    assert sorted(set(kinetics.read(workbook({"S": rows}, as_clock))["time"])) == [12, 30, 72]


def test_merged_cells_and_durations_of_opendocument():
    def cell(value, more=""):
        kind = (
            "time" if str(value).startswith("PT") else "string" if type(value) is str else "float"
        )
        key = {"time": "time-value", "float": "value", "string": "string-value"}[kind]
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{value}" {more}/>'

    rows = [
        "".join(map(cell, ["x", *HEAD])),
        cell("WT", 'table:number-rows-spanned="2"') + "".join(map(cell, ["PT00H00M00S", 9, 0])),
        "<table:covered-table-cell/>" + "".join(map(cell, ["PT48H30M00S", 4, 5])),
    ]
    space = "urn:oasis:names:tc:opendocument:xmlns"
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0" '
            f'xmlns:table="{space}:table:1.0"><table:table table:name="S">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    data = kinetics.read(stream.getvalue())
    assert (data.factors, data["time"].tolist()) == ((), [0, 0, 48.5, 48.5])


@pytest.mark.parametrize(
    "text, options",
    [
        ("time,Gen 0 (%),Gen 1 (%)|0,60,40", {}),
        ("time,L/G0 ! Freq. of Parent,L/G1 ! Freq. of Parent|0,60,40", {}),
        ("time,generation,percent|0,0,60|0,1,40", {}),
        ("time,G0,G1|0,97,0|24,60,35|48,10.2,86", {}),
        ("time,G0,G1|0,1,0|24,.6,.4|48,.1,.9", {}),
        ("time,G0,G1|0,5000,0|24,3000,2000|48,500,4500", {}),
        ("time,G0,G1|0,700,3", {"relative": True}),
        ("CpG,0,24|,900,500|,0,300|,0,40", {"relative": True}),
    ],
)
def test_percentages_and_fixed_events_are_proportions(text, options):
    content = text.replace("|", "\n").replace("!", "|").encode()
    assert kinetics.read(content, **options)["relative"].all()


def test_nearly_fixed_totals_are_asked_about():
    rows = ["0,9800,0,0,0", "24,5000,4700,100,0", "48,100,900,5000,3900", "72,0,50,600,9000"]
    with pytest.raises(InputError, match="--relative"):
        read("|".join(["time,G0,G1,G2,G3", *rows]))
    counts = read("|".join(["time,G0,G1,G2,G3,relative", *(f"{row},0" for row in rows)]))
    assert "relative" not in counts.columns


@pytest.mark.parametrize(
    "text, options",
    [
        ("time,Parent,Generation 2,Generation 3|24,1000,100,10", {}),
        ("time,Parent,Generation 1,Generation 2|24,1000,100,10", {}),
        ("time,G0,G1,Gen 2-6|24,1000,100,10", {}),
        ("Zeit (h),Teilung 0,Teilung 1,Teilung 2|24,1000,100,10", {}),
        ("time,G0,G1,Rest|24,1000,100,10", {"column": {"Rest": "Gen 2+"}}),
        ("time,G0,G1,G2,G3|24,50,950,100,10", {"undivided": 1}),
        ("timepoint,hours,G0,G1,G2|1,0,1,0,0|2,24,1000,100,10", {}),
        ("day,hour,G0,G1,G2|0.5,12,1000,100,10", {"column": {"day": "time", "hour": "time"}}),
        ("time,generation,log10 cells|24,0,3|24,1,2|24,2,1", {}),
        ("time,G0,G1,G2|0,1.250.000,0,0|24,1.000,100,10", {}),
    ],
)
def test_generations_times_and_numbers_as_programs_write_them(text, options):
    data = read(text, **options)
    at = data["time"] == 24
    assert (data["generation"][at].tolist(), data["pooled"][at][-1]) == ([0, 1, 2], True)
    assert np.allclose(data.observed[at], [1000, 100, 10])


@pytest.mark.parametrize(
    "text, words",
    [
        ("time,G0,G1,Rest|24,1000,100,10", "Rest=Gen 2"),
        ("day,hour,G0,G1|0,0,9,0|1,0,5,1|1,12,4,2", "both"),
        ("time,generation,count (x10^3),dead|0,0,7.2,0.1", "multiplier"),
        ("time,generation,count (log)|0,0,3", "base"),
    ],
)
def test_doubts_about_columns_are_asked(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_a_row_for_each_filmed_cell_is_no_table_of_counts():
    rows = [f"{g},{30.5 + 9 * g + n / 7}" for g in range(4) for n in range(2**g)]
    with pytest.raises(InputError):
        read("|".join(["generation,born", *rows]))
