"""The kinds of table that tracerisk reads."""

from dataclasses import dataclass

POINT_ROLES = ("lat", "lon", "geometry", "latlon", "stop")
TIME_ROLES = ("time", "date", "minute")
END_ROLES = ("end_time", "end_date", "end_lat", "end_lon", "end_geometry", "end_stop")
BOX_ROLES = ("south", "west", "north", "east")


@dataclass(frozen=True)
class Kind:
    own_headers: tuple[str, ...]
    """How the header starts when tracerisk writes such a table."""
    ids: tuple[str, ...]
    """The roles that hold an id in every row."""
    other_roles: tuple[str, ...] = ()

    @property
    def roles(self) -> tuple[str, ...]:
        return self.ids + self.other_roles


TRACES = Kind(("user", "time", "lat", "lon"), ("user",), TIME_ROLES + POINT_ROLES + END_ROLES)
PAIRS = Kind(("a", "b"), ("a", "b"))
KEY = Kind(("pseudonym", "user"), ("pseudonym", "user"))
COLOCATIONS = Kind(("user", "with", "time"), ("user", "with"), TIME_ROLES)
CHECKINS = Kind(("user", "time", *BOX_ROLES), ("user",), (*TIME_ROLES, *POINT_ROLES, *BOX_ROLES, "with"))
PLACES = Kind(("place", "lat", "lon"), ("place",), ("lat", "lon", "geometry", "latlon"))
