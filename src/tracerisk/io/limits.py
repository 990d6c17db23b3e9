"""The sizes past which input is refused, before it can exhaust memory."""

from tracerisk.core.errors import InputError

MIB = 1 << 20

ROWS = 200_000_000
FILES = 2_000_000
COLUMNS = 2_000
LINE_BYTES = 16 * MIB
DOCUMENT_BYTES = 1024 * MIB
"""For the formats that are held whole: GPX and an unpacked workbook."""
JSON_BYTES = 512 * MIB
"""For one JSON or GeoJSON document, which takes about 14 times its size to parse."""
INFLATION = 100
"""Traces compress 5 to 20 times."""
FREE_INFLATION_BYTES = 32 * MIB


def check_rows(rows: int) -> None:
    if rows > ROWS:
        raise InputError(f"It has more rows than the limit of {ROWS:,}. Split it by period or region.")


def check_columns(columns: int) -> None:
    if columns > COLUMNS:
        raise InputError(f"It has more columns than the limit of {COLUMNS:,}. Export only those needed.")


def check_document(size_bytes: int, *, json: bool = False) -> None:
    if size_bytes > (limit := JSON_BYTES if json else DOCUMENT_BYTES):
        raise InputError(
            f"It is larger than the limit of {limit // MIB:,} MiB for its format. "
            "Split it into a folder of files, or convert it to CSV, JSON Lines or Parquet."
        )


def check_inflation(packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(FREE_INFLATION_BYTES, INFLATION * packed_bytes):
        raise InputError(
            f"It inflates past the limit of {INFLATION} times its size. If it is genuine, unpack it first."
        )
