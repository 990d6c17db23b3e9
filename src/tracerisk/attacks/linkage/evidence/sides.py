"""All that a comparison needs to know about the accounts of one service."""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.accounts import Accounts, owners
from tracerisk.attacks.linkage.evidence.crowd import Tree, crowd_near
from tracerisk.attacks.linkage.evidence.scales import SCALES, add_row, row_of, squared_m
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import Span, run_blocks, spans_by_cost
from tracerisk.core.jit import fast_kernel
from tracerisk.core.units import DAY_US, HOUR_US

BANDS = SCALES // 2
DAY_SLOTS, WEEK_SLOTS = 24, 56
TRAITS = 8


class Side(NamedTuple):
    """The fields of ``Accounts``, then a row for each place, then a row for each account."""

    places: Ints
    records: Ints
    xyz_m: Floats
    visits: Floats
    share: Floats
    hour: Floats
    time_us: Ints
    place: Ints
    crowd: Floats
    """At each scale, the share of the other service's activity that is near the place."""
    rarity: Floats
    """At each scale, 1 over the activity of both services that is near the place."""
    own: Floats
    """In each band of scales, 1 over the square root of the share of the account that is near the place."""
    habits: Floats
    """How the account's hours of the day, and then of the week, differ from its service's."""
    traits: Floats
    """What the account is like, whoever it is compared with."""


def side_of(accounts: Accounts, service: Tree, other: Tree, table: Floats) -> Side:
    """Prepare some ``accounts`` of ``service`` for comparisons with those of ``other``."""
    _, first, site = np.unique(accounts.key, return_index=True, return_inverse=True)
    sites_m = accounts.xyz_m[first]
    crowd = crowd_near(other, sites_m, table)
    home = crowd_near(service, sites_m, table)
    company = np.log(home[site, 0] * service.people / accounts.share + 1)
    home *= np.float32(0.5)
    home += crowd + np.float32(0.02 / other.people)
    rarity = np.reciprocal(home, out=home)[site]
    crowd = crowd[site]
    blocks = spans_by_cost(np.diff(accounts.places) ** 2 + 20 * np.diff(accounts.records), 2e7)
    parts = run_blocks(_describe, blocks, accounts, table, label="Describing accounts", local=True)
    own, hours = map(np.concatenate, zip(*parts, strict=True))

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(values * accounts.share, accounts.places[:-1])

    visits = np.add.reduceat(accounts.visits, accounts.places[:-1])
    days = (accounts.time_us[accounts.records[1:] - 1] - accounts.time_us[accounts.records[:-1]]) / DAY_US
    traits = [
        np.log(np.diff(accounts.places)),
        np.log(visits),
        np.log1p(days),
        np.log(mean(own[:, 2])),
        np.log(mean(own[:, 5])),
        mean(company),
        mean(crowd[:, 1] * rarity[:, 1]),
        mean(np.log(rarity[:, 9] / other.people)),
    ]
    return Side(
        accounts.places,
        accounts.records,
        accounts.xyz_m,
        accounts.visits,
        accounts.share,
        accounts.hour,
        accounts.time_us,
        accounts.place,
        crowd,
        rarity,
        own,
        np.sqrt(hours) - np.sqrt(np.average(hours, axis=0, weights=np.sqrt(visits))),
        np.stack(traits, axis=1).astype(np.float32),
    )


def _describe(block: Span, accounts: Accounts, table: Floats) -> tuple[Floats, Floats]:
    some = accounts.take(np.arange(*block))
    near = np.zeros((len(some.share), SCALES), np.float32)
    _sum_own(some.places, some.xyz_m, some.share, table, near)
    week = 7 * DAY_SLOTS
    hours = owners(some.records) * np.int64(week) + some.time_us // HOUR_US % week
    counts = np.sqrt(np.bincount(hours, minlength=some.people * week).astype(np.float32)).reshape(-1, week)
    counts /= counts.sum(axis=1, keepdims=True)
    counts = (2 * counts + np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)) / 4
    by_day = counts.reshape(some.people, 7, DAY_SLOTS).sum(axis=1)
    return 1 / np.sqrt(near[:, 1::2]), np.hstack(
        [by_day, counts.reshape(some.people, WEEK_SLOTS, -1).sum(axis=2)]
    )


@fast_kernel
def _sum_own(places: Ints, xyz_m: Floats, share: Floats, table: Floats, near: Floats) -> None:
    for account in range(len(places) - 1):
        for j in range(places[account], places[account + 1]):
            for i in range(places[account], places[account + 1]):
                add_row(near, i, table, row_of(squared_m(xyz_m, i, xyz_m, j)), share[j])
