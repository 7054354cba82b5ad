import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def bank():
    """Forty simulated 2PL items of about a minute."""
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "item": [f"i{number}" for number in range(40)],
            "a": rng.uniform(0.8, 1.6, 40),
            "b": rng.normal(0, 1, 40),
            "rt_alpha": rng.uniform(1.5, 2.5, 40),
            "rt_beta": rng.normal(4, 0.3, 40),
        }
    )


@pytest.fixture
def forms(bank):
    return pd.DataFrame({"form": ["A"] * 18 + ["B"] * 22, "item": bank["item"]})


@pytest.fixture
def settings():
    """Makes a settings sheet from keywords."""
    return lambda **values: pd.DataFrame({"setting": list(values), "value": list(values.values())})


@pytest.fixture
def simulate():
    """Draws seconds, people by the rows of a bank, without any of the product's code."""

    def draw(rows, speeds, seed=2):
        noise = np.random.default_rng(seed).standard_normal((len(speeds), len(rows)))
        phi = np.asarray(rows.get("rt_phi", 1.0))
        beta, alpha = rows["rt_beta"].to_numpy(), rows["rt_alpha"].to_numpy()
        return np.exp(beta - phi * speeds[:, None] + noise / alpha)

    return draw
