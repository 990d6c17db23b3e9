import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from tracerisk.core.geometry import cell_centres, cells, displacement_m, distance_m, from_xyz, move, to_xyz_m
from tracerisk.core.units import EARTH_RADIUS_M, Length

LAT, LON, STEP_M = st.floats(-89.999, 89.999), st.floats(-180, 180), st.floats(-2e6, 2e6)


@given(LAT, LON, LAT, LON)
def test_distance_is_that_of_pyproj(lat1, lon1, lat2, lon2):
    expected = Geod(a=EARTH_RADIUS_M, b=EARTH_RADIUS_M).inv(lon1, lat1, lon2, lat2)[2]
    assert distance_m(lat1, lon1, lat2, lon2) == pytest.approx(expected, abs=0.5)


@given(LAT, LON, STEP_M, STEP_M)
def test_displacement_undoes_a_move_which_stays_in_range(lat, lon, east_m, north_m):
    moved = move(lat, lon, east_m, north_m)
    assert abs(moved[0]) <= 90 and abs(moved[1]) <= 180
    assert displacement_m(lat, lon, *moved) == pytest.approx((east_m, north_m), abs=1e-3)


@given(LAT, LON)
def test_earth_centred_coordinates_go_there_and_back(lat, lon):
    assert distance_m(lat, lon, *from_xyz(to_xyz_m(lat, lon))) < 1e-3


@given(st.floats(-90, 90), LON, st.sampled_from([Length(50), Length(7000), Length(0.01, degrees=True)]))
def test_a_cell_holds_its_centre_which_is_near(lat, lon, size):
    cell = cells(np.array([lat]), np.array([lon]), size)
    centre = cell_centres(cell, size)
    assert cells(*centre, size) == cell
    assert distance_m(lat, lon, *centre) < 1.5 * size.metres


def test_a_coordinate_typed_on_an_edge_starts_its_cell():
    lat = np.arange(3700, 3800) / 100
    centre_lat, _ = cell_centres(cells(lat, lat, Length(0.01, True)), Length(0.01, True))
    assert centre_lat == pytest.approx(lat + 0.005)
