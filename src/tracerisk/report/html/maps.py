"""The density maps, as one SVG path for each shade. Both maps share their frame and their shades."""

from bisect import bisect_right
from dataclasses import dataclass

from tracerisk.report.wording import Document

SHADES = ("#c9dcec", "#92b9da", "#5590c2", "#2563a0", "#0c3461")
_FEWEST_ACROSS = 12
_BAR_SHARE = 0.3
_ROUND = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]


@dataclass(frozen=True)
class Sheet:
    title: str
    paths: dict[str, str]
    """The outline of the cells of each shade, in cells from the frame's north-west corner."""
    cells: int
    most_people: int


@dataclass(frozen=True)
class Atlas:
    width: int
    height: int
    sheets: list[Sheet]
    legend: dict[str, int]
    """The fewest people that each shade stands for."""
    bar_m: int
    middle: str


def draw(maps: Document | None) -> Atlas | None:
    if maps is None or not (cells := [*maps["original"], *(maps["release"] or ())]):
        return None
    lats, lons, people = zip(*cells, strict=True)
    north, west, tall_deg, wide_deg = max(lats), min(lons), maps["cell_lat_deg"], maps["cell_lon_deg"]
    rows, columns = round((north - min(lats)) / tall_deg) + 1, round((max(lons) - west) / wide_deg) + 1
    width = max(columns + 2, rows + 2, _FEWEST_ACROSS)
    height = max(rows + 2, width // 2)
    legend = _legend(maps["fewest_people"], max(people))

    def sheet(title: str, shown: list[list[float]]) -> Sheet:
        paths, (shades, bounds) = dict.fromkeys(legend, ""), zip(*legend.items(), strict=True)
        for lat, lon, number in shown:
            x = round((lon - west) / wide_deg) + (width - columns) // 2
            y = round((north - lat) / tall_deg) + (height - rows) // 2
            paths[shades[bisect_right(bounds, number) - 1]] += f"M{x} {y}h1v1h-1z"
        return Sheet(title, paths, len(shown), int(max((cell[2] for cell in shown), default=0)))

    titled = {"The original data": maps["original"], "The release": maps["release"]}
    sheets = [sheet(title, shown) for title, shown in titled.items() if shown is not None]
    bar_m = _ROUND[bisect_right(_ROUND, _BAR_SHARE * width * maps["cell_m"]) - 1]
    middle = _place((north + min(lats)) / 2, (west + max(lons)) / 2)
    return Atlas(width, height, sheets, legend, bar_m, middle)


def _legend(fewest: int, most: int) -> dict[str, int]:
    """Round bounds that grow by a roughly constant factor."""
    steps = (fewest * (most / fewest) ** (step / len(SHADES)) for step in range(len(SHADES)))
    bounds = sorted({fewest, *(int(float(f"{bound:.1g}")) for bound in steps)})
    return dict(zip(SHADES[-len(bounds) :], bounds, strict=True))


def _place(lat: float, lon: float) -> str:
    lon = (lon + 180) % 360 - 180
    return f"{abs(lat):.1f}° {'NS'[lat < 0]}, {abs(lon):.1f}° {'EW'[lon < 0]}"
