"""CSV, TSV and their kin. Every field stays text, so that ids stay as typed."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.io import limits
from tracerisk.io.batch import LINE, SURPLUS, Batch
from tracerisk.io.formats.dialect import Dialect, sniff
from tracerisk.io.options import Options
from tracerisk.io.streams import text_chunks

_BATCH_CELLS = 8_000_000


def read_delimited(path: Path, options: Options) -> Iterator[Batch]:
    chunks = text_chunks(path, options.encoding)
    start = next(chunks, b"")
    dialect = sniff(start, options)
    if dialect.headers:
        limits.check_columns(len(dialect.headers))
        # Half the estimate, because later lines may be longer than the first.
        limits.check_rows(
            path.stat().st_size * start.count(b"\n", 0, 1 << 20) // min(len(start), 1 << 20) // 2
        )
        yield from read_rows(chain([start], chunks), dialect, "csv")


def read_rows(chunks: Iterator[bytes], dialect: Dialect, format: str, **facts: Any) -> Iterator[Batch]:
    """Parse text that comes in whole lines."""
    line = dialect.skipped_lines + 1
    body = next(chunks, b"").split(b"\n", dialect.skipped_lines)[-1]
    for text in _whole_rows(chain([body], chunks), _BATCH_CELLS // len(dialect.headers)):
        lines = text.count(b"\n")
        rows = _parse(_unpadded(text, dialect.separator), dialect, line)
        rows = _without_filler(_numbered(rows, line, lines), dialect)
        yield Batch(rows.lazy(), len(rows), dialect.headers, format, **facts)
        line += lines


def _whole_rows(chunks: Iterator[bytes], most_lines: int) -> Iterator[bytes]:
    """Pieces of about ``most_lines`` at most, which do not end inside quotes."""
    pending = b""
    for chunk in chunks:
        start, step = 0, len(chunk) // (chunk.count(b"\n") // most_lines + 1)
        while start < len(chunk):
            stop = chunk.find(b"\n", start + step) + 1 or len(chunk)
            text, start = pending + chunk[start:stop], stop
            end = _outside_quotes(text)
            pending = text[end:]
            yield text[:end]
    if pending:
        yield pending


def _outside_quotes(text: bytes) -> int:
    """The end of the last line that closes its quotes. A lone quote far above is taken to be a stray."""
    end, quotes = len(text), text.count(b'"') if b'"' in text else 0
    while quotes % 2:
        start = text.rfind(b"\n", 0, text.rfind(b'"', 0, end)) + 1
        quotes -= text.count(b'"', start, end)
        end = start
        if len(text) - end > csv.field_size_limit():
            return len(text)
    return end


def _unpadded(text: bytes, separator: str) -> bytes:
    """Drop the spaces around fields. Those inside quotes are part of the value."""
    if b" " not in text:
        return text
    whole, edge = pl.Series([text]).cast(pl.String), rf"[{separator}\r\n]"
    if not (text.startswith(b" ") or whole.str.contains(f" {edge}|{edge} ").item()):
        return text
    if b'"' in text or separator == " ":
        whole = whole.str.replace_all(rf'("[^"]*")|(?m:^) +| *([\r\n])| *([{separator}]) *', "${1}${2}${3}")
    else:
        for padded, bare in (f" +[{separator}] *|[{separator}] +", separator), (r" +\r?\n *|\n +", "\n"):
            whole = whole.str.replace_all(padded, bare)
    unpadded: bytes = whole.cast(pl.Binary).item()
    return unpadded.lstrip(b" ")


def _parse(text: bytes, dialect: Dialect, line: int) -> pl.DataFrame:
    names = [*map(str, range(len(dialect.headers))), SURPLUS]
    header = f"{dialect.separator.join(names)}\n".encode()
    read = partial(pl.read_csv, separator=dialect.separator, schema=dict.fromkeys(names, pl.String))
    try:
        return read(header + text)
    except pl.exceptions.PolarsError:
        return read(header + _regular(text.decode(), dialect, line))


def _regular(text: str, dialect: Dialect, line: int) -> bytes:
    """Polars takes neither long rows nor stray or backslashed quotes. The slower csv module mends them."""
    separator, width = dialect.separator, len(dialect.headers)
    styles: list[dict[str, Any]] = [{}, {"escapechar": "\\"}]
    if separator == "\t":
        styles.append({"quoting": csv.QUOTE_NONE})
    good_lines = 0
    for style in styles:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True, **style)
        writer = csv.writer(mended := io.StringIO(), delimiter=separator)
        try:
            for row in reader:
                writer.writerow([*row[:width], "".join(row[width:])] if row else [])
                good_lines = max(good_lines, reader.line_num)
        except csv.Error:
            continue
        return mended.getvalue().encode()
    raise InputError(
        f"The row at line {line + good_lines} has a quote that does not close its field, or an endless "
        "field. The file may be truncated: mend that row, or export it again."
    )


def _numbered(rows: pl.DataFrame, first_line: int, lines: int) -> pl.DataFrame:
    numbered = rows.with_row_index(LINE, first_line)
    if len(rows) == lines:
        return numbered
    breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
    return numbered.with_columns(pl.col(LINE) + breaks.cum_sum() - breaks)


def _without_filler(rows: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    """Drop empty rows, and the headers that repeat where files were joined end to end."""
    if rows["0"].has_nulls():
        rows = rows.filter(pl.any_horizontal(pl.col(pl.String).is_not_null()))
    if (rows[str(len(dialect.headers) - 1)] == dialect.headers[-1]).any():
        same = (
            pl.col(str(i)).fill_null("").str.strip_prefix("\ufeff") == h
            for i, h in enumerate(dialect.headers)
        )
        rows = rows.filter(~pl.all_horizontal(same))
    return rows
