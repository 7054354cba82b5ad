"""On tiny random specs, both methods must find what trying every choice of forms finds."""

import pytest

import ata_speed
from tests.tiny import Tiny, frames, items_by_form

METHODS = ["auto", "milp"]


def assembled(tiny, **options):
    """The result, and the oracle's own view of its forms."""
    result = ata_speed.assemble(frames(**tiny.sheets), seconds=20, **options)
    forms = items_by_form(result)
    return result, tiny.oracle.judge([forms[name] for name in tiny.names]) if forms else None


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(12))
def test_forms_are_found_exactly_when_there_are_any(seed, method):
    tiny = Tiny(seed)
    outcomes = tiny.oracle.every_outcome().values()
    result, found = assembled(tiny, method=method)
    if not outcomes:
        assert result.status == "infeasible"
        assert found is None and result.conflict
    elif any(outcome.deviation <= 1 for outcome in outcomes):
        assert result.status in ("matched", "optimal", "feasible")
        assert found.rules_met and found.deviation <= 1
    elif result.status == "infeasible":  # with an objective, targets are requirements
        assert all(outcome.objective is not None for outcome in outcomes)
    else:
        assert result.status == "missed"
        assert found.rules_met and result.deviation == pytest.approx(found.deviation)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(30, 42))
def test_best_reaches_the_optimum(seed, method):
    tiny = Tiny(seed)
    outcomes = list(tiny.oracle.every_outcome().values())
    matching = [outcome for outcome in outcomes if outcome.deviation <= 1]
    result, found = assembled(tiny, method=method, best=True)
    if not outcomes or (not matching and outcomes[0].objective is not None):
        assert result.status in ("infeasible", "missed")
        return
    assert found.rules_met
    if not matching:
        assert found.deviation == close_to(min(outcome.deviation for outcome in outcomes))
        return
    assert found.deviation <= 1
    if found.objective is not None:
        maximize = any(target["goal"] == "maximize" for target in tiny.sheets["targets"])
        optimum = (max if maximize else min)(outcome.objective for outcome in matching)
        assert found.objective == close_to(optimum)
        matching = [outcome for outcome in matching if outcome.objective == pytest.approx(optimum)]
    cheapest = min(outcome.shortfall for outcome in matching)
    assert found.shortfall == close_to(cheapest)
    if found.objective is None:
        cheap = [outcome for outcome in matching if outcome.shortfall == pytest.approx(cheapest)]
        assert found.deviation == close_to(min(outcome.deviation for outcome in cheap))


def close_to(value):
    return pytest.approx(value, rel=2e-4, abs=1e-5)
