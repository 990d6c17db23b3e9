import numpy as np
import pytest

from tracerisk.core.geometry import move
from tracerisk.core.noise import parse_noise

SPECS = ["gaussian:100m", "uniform:100m", "laplace:100m", "grid:100m"]


@pytest.mark.parametrize("spec", SPECS)
def test_the_density_sums_to_one_and_has_the_stated_spread(spec):
    noise = parse_noise(spec, "x")
    east, north = np.meshgrid(*[np.arange(-799, 800, 2.0)] * 2)
    mass = 4 * np.exp(noise.log_density(east, north))
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    assert np.sqrt((mass * north**2).sum()) == pytest.approx(noise.sigma_m, rel=0.01)
    assert noise.draw(50_000, np.random.default_rng(0))[1].std() == pytest.approx(noise.sigma_m, rel=0.02)


@pytest.mark.parametrize("spec", [*SPECS, "uniform:0.001deg", "gaussian:0.001deg", "grid:0.001deg"])
@pytest.mark.parametrize(("lat", "lon"), [(0.0, 0.0), (70.0, 179.9999)])
def test_a_sample_is_likelier_from_its_source_than_from_elsewhere(spec, lat, lon):
    noise, true = parse_noise(spec, "x"), (np.full(500, lat), np.full(500, lon))
    seen = noise.sample(*true, np.random.default_rng(0))
    likelihood = noise.log_likelihood(*true, *seen)
    assert np.isfinite(likelihood).all()
    assert (likelihood > noise.log_likelihood(*move(*true, 0.0, 2000.0), *seen)).all()
