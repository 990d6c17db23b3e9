import numpy as np
import polars as pl

import tracerisk
from tracerisk.core.blocks import workers
from tracerisk.datasets import city, services


def test_the_city_follows_its_seed_on_any_number_of_threads():
    with workers(1):
        alone = city(10_500, days=2).to_frame()
    assert alone.equals(city(10_500, days=2).to_frame())
    assert not alone.equals(city(10_500, days=2, seed=1).to_frame())


def test_the_city_is_valid_as_it_stands():
    made = city(200)
    assert made.people == 200
    assert tracerisk.read(made.to_frame()).to_frame().equals(made.to_frame())


def test_activity_and_popularity_vary_widely():
    made = city(2000)
    assert np.quantile(made.counts, 0.99) > 30 * np.quantile(made.counts, 0.01)
    visitors = made.to_frame().group_by("lat", "lon").agg(pl.col("user").n_unique())["user"]
    assert visitors.max() > 100 * visitors.median()


def test_the_services_share_some_of_their_people():
    a, b, pairs = services(500)
    assert 0.5 * a.people < len(pairs) < min(a.people, b.people)
    assert (a.index_of(pairs["a"]) >= 0).all() and (b.index_of(pairs["b"]) >= 0).all()
    assert a.records < b.records
