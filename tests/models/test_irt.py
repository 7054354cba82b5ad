import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ata_speed.models.irt import ItemResponses


def item(slope, steps, guessing=0.0, graded=False):
    return ItemResponses(*(np.array([x]) for x in (slope, steps, guessing, graded)))


@st.composite
def items(draw):
    gaps = draw(st.lists(st.floats(0.1, 1.5), min_size=1, max_size=5))
    steps = draw(st.floats(-3, 1)) + np.cumsum(gaps)
    guessing = draw(st.floats(0, 0.4)) if len(steps) == 1 else 0.0
    return item(draw(st.floats(0.2, 3)), steps, guessing, draw(st.booleans()))


@pytest.mark.parametrize(
    ("model", "score", "information"),
    [
        (item(1.2, [-0.3], 0.2), 0.778497, 0.214243),
        (item(0.8, [-0.5, 0.7]), 1.175025, 0.342312),
        (item(1.5, [-1, 0, 1.2], graded=True), 1.843054, 0.672141),
    ],
)
def test_values_worked_out_from_the_textbook_formulas(model, score, information):
    assert model.score(0.5) == pytest.approx([score], abs=1e-6)
    assert model.information(0.5) == pytest.approx([information], abs=1e-6)


def test_three_parameter_information_is_birnbaums():
    a, b, c, ability = 1.7 * 0.9, 0.4, 0.25, np.linspace(-4, 4, 17)
    p = c + (1 - c) / (1 + np.exp(-a * (ability - b)))
    expected = a**2 * (1 - p) / p * ((p - c) / (1 - c)) ** 2
    assert item(a, [b], c).information(ability)[:, 0] == pytest.approx(expected)


@given(items(), st.floats(-3, 3))
def test_information_is_the_expected_squared_slope_of_the_log_likelihood(model, ability):
    below, chance, above = model.probabilities(ability + np.array([-1e-5, 0, 1e-5]))[:, 0]
    assert chance.sum() == pytest.approx(1)
    assert (chance > 0).all()
    expected = (((above - below) / 2e-5) ** 2 / chance).sum()
    assert model.information(ability) == pytest.approx([expected], rel=1e-4, abs=1e-7)


@given(items())
def test_score_rises_from_guessing_to_the_top_score(model):
    abilities = np.r_[-1000, np.linspace(-4, 4, 9), 1000]
    scores = model.score(abilities)[:, 0]
    assert (np.diff(scores) >= 0).all()
    assert scores[[0, -1]] == pytest.approx([model.guessing[0], model.top_score[0]], abs=1e-9)
    assert model.information([-1000, 1000]) == pytest.approx(0, abs=1e-9)


def test_items_of_a_mixed_bank_do_not_affect_each_other():
    nan = np.nan
    bank = ItemResponses(
        slope=np.array([1.2, 0.8, 1.5, nan]),
        steps=np.array([[-0.3, nan, nan], [-0.5, 0.7, nan], [-1, 0, 1.2], [0, nan, nan]]),
        guessing=np.array([0.2, 0, 0, 0]),
        graded=np.array([False, False, True, False]),
    )
    expected = [0.214243, 0.342312, 0.672141, nan]
    assert bank.information(0.5) == pytest.approx(expected, abs=1e-6, nan_ok=True)
