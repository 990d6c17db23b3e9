"""One batch of raw rows to usable records."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from tracerisk.core.arrays import Ints
from tracerisk.core.errors import InputError
from tracerisk.io import positions, tally
from tracerisk.io.batch import LINE, PATH, SURPLUS, Batch
from tracerisk.io.formulas import unguard
from tracerisk.io.kinds import BOX_ROLES, CHECKINS, POINT_ROLES, TIME_ROLES, Kind
from tracerisk.io.roles import Roles
from tracerisk.io.tally import Example, Tally
from tracerisk.io.times import EARLIEST_US, LATEST_US, Clock, joined
from tracerisk.io.values import as_ids, as_text, failures, rows_where

Cells = dict[str, pl.Series]
"""The raw column of each role."""


def record_roles(roles: Roles) -> list[Roles]:
    """The roles of each record in a row: a trip has two."""
    start = {role: key for role, key in roles.items() if not role.startswith("end_")}
    end = {role.removeprefix("end_"): key for role, key in roles.items() if role.startswith("end_")}
    return [start, {"user": roles["user"], **end}] if end else [start]


def time_column(rows: pl.DataFrame, roles: Roles) -> pl.Series:
    return joined(**{role: rows[roles[role]] for role in TIME_ROLES if role in roles})


@dataclass(frozen=True)
class Cleaner:
    kind: Kind
    clock: Clock
    timezone: str | None
    places: Callable[[str], pl.DataFrame] | None
    """The table place, lat, lon for a column of stops with this header."""

    def clean(self, batch: Batch, roles: Roles, extra: list[str]) -> tuple[pl.DataFrame, Tally]:
        """The batch's records, with the ``extra`` columns under their keys, and the rows set aside."""
        there = batch.rows.collect_schema()
        wanted = dict.fromkeys([*roles.values(), *extra, LINE, SURPLUS, *[PATH] * bool(batch.folders)])
        rows = batch.rows.select(key for key in wanted if key in there).collect()
        parts, total = [], Tally()
        for own_roles in record_roles(roles):
            sieve = _Sieve(rows)
            records = self._records(batch, rows, own_roles, sieve).hstack(rows.select(extra).get_columns())
            parts.append(records.filter(sieve.usable) if sieve.tally.counts else records)
            total.add(sieve.tally)
        return pl.concat(parts), total

    def _records(self, batch: Batch, rows: pl.DataFrame, roles: Roles, sieve: "_Sieve") -> pl.DataFrame:
        cells = {role: rows[key] for role, key in roles.items()}
        found = {role: as_ids(cells[role]) for role in self.kind.ids}
        if roles.get("user") == LINE and batch.folders:
            found["user"] = rows[PATH] + ":" + found["user"]
        if SURPLUS in rows and rows[SURPLUS].count():
            sieve.drop(tally.TOO_MANY_FIELDS, rows_where(rows[SURPLUS] != ""), rows[SURPLUS])
        for role in self.kind.ids:
            sieve.drop(f"empty {role}", rows_where(found[role].is_null()))

        place = self._place(batch, roles, cells)
        if "time" in roles:
            zone = "UTC" if batch.timezone == "UTC" else self.timezone or batch.timezone
            text = time_column(rows, roles)
            time_us = self.clock.read(text, zone, pl.DataFrame({**found, **place}))
            empty, unreadable = failures(time_us, *(cells[role] for role in TIME_ROLES if role in cells))
            sieve.drop(tally.EMPTY_TIME, empty)
            sieve.drop(tally.UNREADABLE_TIME, unreadable, text)
            sieve.drop(tally.TIME_OUT_OF_RANGE, rows_where(~time_us.is_between(EARLIEST_US, LATEST_US)), text)
            found["time"] = time_us
        if "lat" in place:
            self._check_points(
                place["lat"],
                place["lon"],
                [cells[r] for r in POINT_ROLES if r in cells],
                sieve,
                "stop" in cells,
            )
        if "south" in place:
            _check_boxes(place, [cells[role] for role in BOX_ROLES], sieve)
        if self.kind is CHECKINS and "with" in cells:
            company = cells["with"]
            found["with"] = (
                company.cast(pl.List(pl.String)).list.join(";")
                if company.dtype == pl.List
                else as_ids(company)
            )
        return pl.DataFrame({**found, **place})

    def _place(self, batch: Batch, roles: Roles, cells: Cells) -> Cells:
        axes = dict(zip(BOX_ROLES, ("lat", "lon") * 2, strict=True))
        box = {
            role: positions.degrees(cells[role], axis)
            for role, axis in axes.items()
            if cells.keys() >= axes.keys()
        }
        if "geometry" in cells:
            lat, lon = positions.from_geometry(cells["geometry"], batch.crs)
        elif "latlon" in cells:
            lat, lon = positions.from_latlon(cells["latlon"])
        elif "stop" in cells:
            if self.places is None:
                raise InputError(
                    f"It has stops ({batch.label(roles['stop'])!r}) and no coordinates. Give a table of "
                    "them with --places, such as a GTFS stops.txt, or name the coordinates with "
                    "--columns lat=NAME,lon=NAME or latlon=NAME."
                )
            stops = unguard(as_ids(cells["stop"])).to_frame("place")
            known = stops.join(
                self.places(batch.label(roles["stop"])), "place", "left", maintain_order="left"
            )
            lat, lon = known["lat"], known["lon"]
        elif "lat" in cells and "lon" in cells:
            lat, lon = positions.degrees(cells["lat"], "lat"), positions.degrees(cells["lon"], "lon")
        else:
            return box
        return {"lat": lat, "lon": lon, **box}

    def _check_points(
        self, lat: pl.Series, lon: pl.Series, cells: list[pl.Series], sieve: "_Sieve", stops: bool
    ) -> None:
        if lat.has_nulls() or lon.has_nulls():
            empty, unreadable = failures(lat + lon, *cells)
            if self.kind is CHECKINS:  # A check-in may be silent, but not half so.
                empty = rows_where(lat.is_null() != lon.is_null())
            sieve.drop(tally.UNKNOWN_STOP if stops else tally.UNREADABLE_POSITION, unreadable, *cells)
            sieve.drop(tally.EMPTY_POSITION, empty)
        outside = rows_where(~(lat.is_between(-90, 90) & lon.is_between(-180, 180)))
        sieve.drop(tally.POSITION_OUT_OF_RANGE, outside, lat, lon, cause=positions.likely_cause)
        sieve.drop(tally.AT_ZERO, rows_where((lat == 0) & (lon == 0)))


def _check_boxes(place: Cells, cells: list[pl.Series], sieve: "_Sieve") -> None:
    south, west, north, east = edges = [place[role] for role in BOX_ROLES]
    for edge, raw in zip(edges, cells, strict=True):
        sieve.drop(tally.UNREADABLE_POSITION, failures(edge, raw)[1], *cells)
    partial = rows_where(pl.select(pl.sum_horizontal(edge.is_null() for edge in edges) % 4 > 0).to_series())
    sieve.drop(tally.EMPTY_POSITION, partial)
    inside = (south >= -90) & (south <= north) & (north <= 90) & (west.abs() <= 180) & (east.abs() <= 180)
    fix = "A region needs degrees, with its south below its north. Check --columns."
    sieve.drop(tally.POSITION_OUT_OF_RANGE, rows_where(~inside), *edges, cause=lambda *_: fix)
    sieve.drop(tally.AT_ZERO, rows_where((south == 0) & (west == 0) & (north == 0) & (east == 0)))


class _Sieve:
    """Sets rows aside, each for the first reason that applies to it."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows, self.usable, self.tally = rows, np.ones(len(rows), bool), Tally(len(rows))

    def drop(
        self, reason: str, rows: Ints, *cells: pl.Series, cause: Callable[..., str] | None = None
    ) -> None:
        rows = rows[self.usable[rows]]
        if not len(rows):
            return
        self.usable[rows] = False
        self.tally.counts[reason] += len(rows)
        for row in rows[: tally.FIRST_LINES].tolist():
            shown = ", ".join(repr(_shown(column.slice(row, 1))) for column in cells)
            file = self.rows[PATH][row] if PATH in self.rows else None
            why = cause(*(column[row] for column in cells)) if cause else ""
            self.tally.examples.setdefault(reason, []).append(Example(self.rows[LINE][row], file, shown, why))


def _shown(cell: pl.Series) -> str:
    plain = cell.to_physical() if cell.dtype.is_temporal() else cell
    return str(plain.to_list()[0] if plain.dtype.is_nested() else as_text(plain).fill_null("")[0])[:60]
