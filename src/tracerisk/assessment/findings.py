"""Dangers that no rate shows, each as a sentence for the report."""

import hashlib
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from tracerisk.assessment.figures import whole_percent
from tracerisk.core.arrays import Ints
from tracerisk.core.traces import Traces

_ID_SAMPLE = 2000
# Shuffled numbers land on themselves about once, however many there are.
_CHANCE_MATCHES = 6
_SHORTEST_TELLING_ID = 3


def kept_ids(original: Traces, release: Traces, owner: Ints) -> Iterator[str]:
    """Pseudonyms that are the original ids, contain them, or are their unsalted hashes."""
    traces = np.flatnonzero(owner >= 0)[:_ID_SAMPLE]
    pairs = list(zip(release.ids.gather(traces), original.ids.gather(owner[traces]), strict=True))
    same = sum(pseudonym == user for pseudonym, user in pairs)
    made_from = sum(_gives_away(pseudonym, user) for pseudonym, user in pairs)
    if same > min(_CHANCE_MATCHES, len(pairs) / 2):
        yield f"The release keeps the original ids, in {whole_percent(same / len(pairs))} of its traces."
    elif made_from > len(pairs) / 4:
        yield (
            f"The release's pseudonyms contain the original ids or plain hashes of them, in "
            f"{whole_percent(made_from / len(pairs))} of its traces."
        )


def _gives_away(pseudonym: str, user: str) -> bool:
    digests = (
        hashlib.new(name, user.encode(), usedforsecurity=False)
        for name in ("md5", "sha1", "sha256", "sha512")
    )
    contained = len(user) >= _SHORTEST_TELLING_ID and user in pseudonym
    return contained or any(digest.hexdigest()[:8] in pseudonym.lower() for digest in digests)


def telling_columns(extra: pl.DataFrame | None, owner: Ints, unit: str) -> dict[str, str]:
    """The further columns whose values mostly belong to one person each. ``owner`` has an entry a record."""
    found = {}
    for column in extra if extra is not None else ():
        # Under its own name, Polars might take a column for a pattern.
        value = column.alias("value")
        values = pl.DataFrame({"value": value.hash(), "owner": owner}).filter(value.is_not_null())
        single = values.group_by("value").agg(single=pl.col("owner").min() == pl.col("owner").max())["single"]
        if len(single) and (share := int(single.sum()) / len(single)) > 0.5:
            found[column.name] = (
                f"The release's column {column.name} names one {unit} in {whole_percent(share)} of its "
                "values."
            )
    return found


def copied_traces(changes: Mapping[str, float], unit: str) -> Iterator[str]:
    for change, share in changes.items():
        yield (
            f"Of the traces tested, {whole_percent(share)} match their originals under {change} for each "
            f"{unit}. The "
            "attacks did not undo it, but an attacker can: the pattern of a trace is unchanged."
        )
