"""Tables in Excel workbooks."""

import io
import logging
import zipfile

import fastexcel
import polars as pl

from spreadcast.readers.columns import HEAD_ROWS, Wanted, find_layout, header_score
from spreadcast.readers.rows import Table, damaged, numbered, stripped
from spreadcast.readers.text import check_size

# They log a warning for every empty column, and about colour themes.
for _library in ("fastexcel", "calamine"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_workbook(name: str, data: bytes, wanted: Wanted) -> Table:
    """Read the first sheet that has the wanted columns."""

    def head(sheet: str) -> list[list[str]]:
        cells = book.load_sheet(
            sheet, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string"
        )
        return [[cell or "" for cell in row] for row in cells.to_polars().rows()]

    def merit(sheet: str) -> tuple[bool, bool]:
        rows = heads[sheet]
        return any(header_score(row, wanted.roles)[0] for row in rows), any(map(any, rows))

    try:
        if data.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_size(name, len(data), sum(member.file_size for member in members))
        book = fastexcel.read_excel(data)
        heads = {}
        for sheet in book.sheet_names:
            heads[sheet] = head(sheet)
            if merit(sheet)[0]:
                break
        sheet = max(heads, key=merit)
        layout = find_layout(name, heads[sheet], wanted)
        cells = book.load_sheet(
            sheet, header_row=None, skip_rows=layout.start, schema_sample_rows=None
        ).to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise damaged(name, "Excel workbook", error) from error
    rows = cells.select(**{role: pl.nth(index) for role, index in layout.taken.items()})
    rows = rows.with_columns(
        stripped(pl.col(role)) for role, kind in rows.schema.items() if kind == pl.String
    )
    columns = {role: layout.header[index] for role, index in layout.taken.items()}
    rows = numbered(rows, layout.start + 1)
    return Table(
        name, f"Excel, sheet {sheet!r}", rows, columns, layout.header, "row", wanted.skip_bad_rows
    )
