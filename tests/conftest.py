"""Fixtures for every area. Session fixtures are shared, so copy a table before changing it."""

import os
from pathlib import Path

import pytest

from tests.servers import postgres, postgres_url  # noqa: F401

# Set before NumPy loads: competing thread pools make the tests many times slower.
for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(pool, "1")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def simulation():
    """Nine months of a small simulated hospital: about 5,500 stays on 20 wards."""
    from discharge.simulate import simulate

    return simulate(years=0.75, scale=0.4)


@pytest.fixture(scope="session")
def simulated_settings(simulation):
    from discharge.settings import Settings
    from discharge.simulate import COUNTRY, SUBDIVISION

    return Settings(country=COUNTRY, subdivision=SUBDIVISION, beds=simulation.beds, jobs=1)


@pytest.fixture(scope="session")
def simulated_extract(simulation, simulated_settings):
    """`simulation` as read and checked, with its moves and bookings."""
    from discharge.extract import read_extract

    return read_extract(simulation.stays, simulated_settings, simulation.moves, simulation.booked)
