"""GPX. A file is one person."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.io import limits
from tracerisk.io.batch import Batch, batches_of, damaged
from tracerisk.io.options import Options
from tracerisk.io.streams import byte_chunks

_POINTS = ("trkpt", "rtept", "wpt")


def read_gpx(path: Path, options: Options) -> Iterator[Batch]:
    limits.check_document(path.stat().st_size)
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser()
    size = 0
    points: list[tuple[str | None, ...]] = []
    try:
        for chunk in byte_chunks(path, 1 << 16):
            limits.check_document(size := size + len(chunk))
            parser.feed(chunk)
            for _, element in parser.read_events():  # type: ignore[misc]
                if isinstance(element, ElementTree.Element) and element.tag.endswith(_POINTS):
                    time = element.findtext(element.tag[: element.tag.find("}") + 1] + "time")
                    points.append((time, element.get("lat"), element.get("lon")))
                    element.clear()
        parser.close()
    except InputError:
        raise
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise damaged("it as GPX", error) from None
    rows = pl.LazyFrame(points, dict.fromkeys(("time", "lat", "lon"), pl.String), orient="row")
    return batches_of(rows, len(points), "gpx", timezone="UTC")
