"""``tracerisk.read``."""

from typing import Unpack

from tracerisk.core.traces import Traces
from tracerisk.io.options import ReadOptions, Source
from tracerisk.io.traces import read_traces


def read(data: Source, **reading: Unpack[ReadOptions]) -> Traces:
    """Read traces."""
    return read_traces(data, **reading)
