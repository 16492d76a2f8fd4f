import openpyxl
import pytest


@pytest.fixture
def text(tmp_path):
    def write(content, name="counts.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def book(tmp_path):
    def write(sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "counts.xlsx")
        return tmp_path / "counts.xlsx"

    return write


@pytest.fixture
def table(registry):
    """Read a file into plain columns, with None for what is missing."""

    def read(content, **options):
        data = registry.read(content, **options)
        columns = data.assay.table(data).items()
        plain = {name: [v if v == v else None for v in column.tolist()] for name, column in columns}
        return {**plain, "notes": " ".join(data.notes)}

    return read


@pytest.fixture
def refusal(run):
    def read(path, *words):
        code, out, error = run("read", path, *words)
        assert (code, out) == (2, "")
        return error

    return read
