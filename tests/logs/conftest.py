import pytest

from ata_speed.analysis.logs.simulate import simulate_log


@pytest.fixture(scope="session")
def simulated():
    """600 people on 20 items in random order."""
    return simulate_log(600, 20, seed=1)


@pytest.fixture(scope="session")
def exam(shared):
    return shared / "data" / "credential_form1"
