import numpy as np
import pytest
from scipy.special import ndtr

from ata_speed.spec.model import Aim
from tests.spec.small_specs import BANK, PASSAGES, load, refusal, table

Q = np.exp(np.array([3, 4, 4, 5, 3, 4]) + 0.125)
TIMED = {"time limit": "2min", "speed sd": 0.25}


def target(measure, goal, tolerance="", at="", where="", **sheets):
    row = {"measure": measure, "at": at, "goal": goal, "tolerance": tolerance, "where": where}
    return load(targets=[row], **sheets).targets[0]


@pytest.mark.parametrize(
    ("cells", "goal", "tolerance"),
    [
        # At their own difficulty, B gives a^2 / 4 = 0.25 and C gives 1.
        (("information", "reference", "2%", 0), 1.25, 0.025),
        (("Information", "80% of reference", "±0.1", 0), 1.0, 0.1),
        (("information", "reference", "", 0, "dok = 2 and a > 1"), 1.0, 0.05),
        (("score", "reference", "", 0), 1.0, 0.5),
        (("mean time", "1min 30s", "5s"), 90, 5),
        (("mean time", "reference", 1, -0.5), 2 * Q[1] * np.exp(0.5), 1),
        (("sum of Word_Count", "bank average", "10%"), 70, 7),
        (("out of time", "5%", "10%"), 0.05, 0.005),
    ],
)
def test_goals_and_tolerances(cells, goal, tolerance):
    found = target(*cells, reference="item\nB\nC", settings=TIMED)
    assert (found.goal, found.tolerance) == pytest.approx((goal, tolerance))


def test_bank_average_follows_each_forms_length_and_exclusions():
    spec = load(
        forms="form,length\nshort,2\nlong,2 to 4",
        blueprint=[{"type": "exclude", "where": "word count > 30", "forms": "long"}],
        targets=[{"measure": "sum of word count", "goal": "bank average"}],
    )
    assert [(t.forms, t.goal) for t in spec.targets] == [((0,), 2 * 35), ((1,), 3 * 20)]


def test_the_references_proportion_out_of_time():
    """One item's time is lognormal, with the variance of speed added on the log scale."""
    found = target("out of time", "reference", reference="item\nB", settings=TIMED)
    assert found.goal == pytest.approx(ndtr((4 - np.log(120)) / np.hypot(0.5, 0.25)), rel=1e-3)


def test_equal_and_maximize_have_no_goal():
    equal, most = target("mean time", "equal", "1%"), target("score", "maximise", at=0)
    assert (equal.aim, equal.goal, equal.tolerance, equal.relative) == (Aim.EQUAL, None, 0.01, True)
    assert (most.aim, most.goal, most.tolerance) == (Aim.MAXIMIZE, None, None)


def test_a_bare_time_is_in_the_banks_unit():
    found = target("mean time", 10, 0.5, bank="item,time\nA,2", settings={"time unit": "min"})
    assert (found.goal, found.tolerance, found.values[0]) == (600, 30, 120)


def test_a_reference_brings_its_time_with_reading_counted_once():
    sets = "set,rt_alpha,rt_beta\nP,2,5\nQ,2,4"
    mean, variance = load(bank=PASSAGES, sets=sets, reference="item\nA\nB").targets
    assert (mean.goal, mean.tolerance / mean.goal) == pytest.approx((2 * Q[0] + Q[3], 0.005))
    assert variance.goal == pytest.approx((2 * Q[0] ** 2 + Q[3] ** 2) * np.expm1(0.25))


@pytest.mark.parametrize(
    ("sheets", "expected"),
    [
        ({"bank": "item,time\nA,30\nB,40"}, ["mean time"]),
        ({"bank": "item,b\nA,0\nB,1"}, []),
        ({"targets": "measure,goal\nmean time,100"}, ["mean time", "time variance"]),
        ({"targets": "measure,goal\nout of time,5%"}, ["out of time"]),
        (
            {"bank": table(BANK).assign(rt_phi=[1, 1, 1, 1, 1, 0.5])},
            [
                measure + speed
                for measure in ("mean time", "time variance")
                for speed in ("", " at speed -0.5", " at speed 0.5")
            ],
        ),
    ],
)
def test_which_of_the_references_sums_are_matched(sheets, expected):
    spec = load(reference="item\nA\nB", settings=TIMED, **sheets)
    assert [found.name for found in spec.targets] == expected


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ("informaton,0,5,", {}, "Did you mean 'information'"),
        ("information,,5,", {}, "'at' is blank"),
        ("information,0,refrence,", {}, "Did you mean 'reference'"),
        ("information,0,reference,", {}, "no reference sheet"),
        ("information,0,5,0", {}, "above 0"),
        ("sum of b,,0,1%", {}, "absolute tolerance"),
        ("sum of dok,,4,1", {}, "blank for item F"),
        ("score,0,bank average,", {"length": ""}, "needs a length"),
        ("score,0,maximize,\nmean time,,minimize,", {}, "row 2 maximizes"),
        ("out of time,,5%,", {"speed sd": 0.2}, "needs a 'time limit'"),
        ("out of time,,5%,", {"time limit": "1h"}, "needs a 'speed sd'"),
        ("out of time,,5,", TIMED, "as in 5%"),
    ],
)
def test_unusable_targets(rows, settings, message):
    assert message in refusal(targets=f"measure,at,goal,tolerance\n{rows}", settings=settings)


def test_an_ability_that_may_be_two_is_refused():
    row = {"measure": "information", "at": "-1,1", "goal": "2"}
    assert "could be -1.1, or both -1 and 1" in refusal(targets=[row])
    assert target("information", "2,5", at="-1,1").at == -1.1
    assert target("information", "2", at="0,5").at == 0.5
