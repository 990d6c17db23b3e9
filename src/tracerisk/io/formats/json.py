"""JSON Lines, a JSON array of records, and GeoJSON features in either."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.io.batch import LINE, Batch, batches_of, damaged, flattened
from tracerisk.io.options import Options
from tracerisk.io.streams import first_bytes, text_chunks, whole_text

# An object that ends with its line, and another on a later line.
_LINES = re.compile(rb"[^{\[]*\{.*\}\s*\n\s*\{")
_STRING_OR_NAN = r'("(?:[^"\\]|\\.)*")|NaN|-?Infinity'
_CRS_MEMBERS = ("crs.properties.name", "crs.properties.code")
_TOO_DEEP = r'(?:(?:\[|\{\s*"[^"]*"\s*:)\s*){30}'
_COORDINATES = "geometry.coordinates"


def read_json(path: Path, options: Options) -> Iterator[Batch]:
    start = first_bytes(path).replace(b"\0", b"")
    named = options.format == "jsonl" or {".jsonl", ".ndjson"} & {s.lower() for s in path.suffixes}
    try:
        if _LINES.match(start) or (named and b"[" not in start.partition(b"{")[0]):
            yield from _read_lines(path, options)
        else:
            yield from _read_document(whole_text(path, options.encoding))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged("it as JSON", error) from None


def _read_lines(path: Path, options: Options) -> Iterator[Batch]:
    first_line = 1
    for text in text_chunks(path, options.encoding):
        text = _parsable(text)
        lines = pl.Series([text]).cast(pl.String).str.split("\n").explode()
        numbers = lines.str.contains(r"\S").arg_true() + first_line
        if len(numbers):
            try:
                records = pl.read_ndjson(text, infer_schema_length=None)
            except pl.exceptions.PolarsError:
                _refuse_broken_line(text, first_line)
                raise
            for batch in _batches(records, "jsonl"):
                line = pl.lit(numbers).gather(pl.col(LINE) - 1).alias(LINE)
                yield replace(batch, rows=batch.rows.with_columns(line))
        first_line += len(lines) - 1


def _refuse_broken_line(text: bytes, first_line: int) -> None:
    for number, line in enumerate(text.split(b"\n"), first_line):
        try:
            json.loads(line.strip() or "{}")
        except ValueError as error:
            raise damaged(f"line {number} as JSON", error) from None


def _read_document(text: bytes) -> Iterator[Batch]:
    records, crs = flattened(pl.read_json(_parsable(text), infer_schema_length=None)), None
    lists = [column for column in records if column.dtype == pl.List(pl.Struct)]
    if len(records) == 1 and len(lists) == 1:
        crs = next((records[name].item() for name in _CRS_MEMBERS if name in records), None)
        records = lists[0].item().struct.unnest()
    elif "features" in records:
        records = pl.DataFrame()
    return _batches(records, "json", crs)


def _parsable(text: bytes) -> bytes:
    """Refuse nesting that would stall the parser. NaN and Infinity, which Python writes, become null."""
    whole = pl.Series([text]).cast(pl.String)
    if whole.str.contains(_TOO_DEEP).item():
        raise InputError("Its JSON is nested too deeply to be a table of records.")
    if not whole.str.contains("NaN|Infinity").item():
        return text
    # A string is matched whole and put back; of any other match only the mark is left.
    marked: bytes = whole.str.replace_all(_STRING_OR_NAN, "${1}\0").cast(pl.Binary).item()
    return marked.replace(b'"\0', b'"').replace(b"\0", b"null")


def _batches(records: pl.DataFrame, format: str, crs: Any = None) -> Iterator[Batch]:
    records = flattened(records)
    if _COORDINATES not in records:
        return batches_of(records.lazy(), len(records), format)
    if "geometry.type" in records and (others := set(records["geometry.type"].unique()) - {"Point", None}):
        raise InputError(f"It holds {min(map(str, others))} features. Export one point for each record.")
    properties = [column for column in records if column.name not in ("type", "geometry.type", _COORDINATES)]
    if "properties.id" in records:
        properties = [column for column in properties if column.name != "id"]
    headers = ["geometry", *(column.name.removeprefix("properties.") for column in properties)]
    table = pl.DataFrame([records[_COORDINATES], *properties]).lazy()
    return batches_of(table, len(records), "geojson", headers, roles={"geometry": "0"}, crs=crs)
