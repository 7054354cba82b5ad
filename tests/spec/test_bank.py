import numpy as np
import pandas as pd
import pytest

from ata_speed.errors import InputError
from ata_speed.spec.bank import read_bank
from ata_speed.spec.forms import read_forms
from ata_speed.spec.measures import require_responses, require_times, unit_values
from ata_speed.spec.model import Group
from tests.spec.small_specs import BANK, PASSAGES, load, refusal, table


def bank(text, **options):
    return read_bank(table(text), **{"scaling_constant": 1} | options)


def test_usual_headers_are_recognised_and_reported():
    read = bank("Item ID,A-Param,difficulty,Guessing\n007,1.2,-0.3,0.2")
    assert read.ids == ("007",)
    assert unit_values(read, "information", 0.5) == pytest.approx([0.214243], abs=1e-6)
    assert any("'A-Param' is read as 'a'" in note for note in read.notes)


def test_models_may_be_mixed():
    read = bank("""
        item,model,a,b,c,b1,b2,b3
        A,3PLM,1.2,-0.3,0.2,,,
        B,,0.8,,,-0.5,0.7,
        C,graded,1.5,,,-1,0,1.2
        D,Rasch,,0.5,,,,
    """)
    expected = [0.214243, 0.342312, 0.672141, 0.25]
    assert unit_values(read, "information", 0.5) == pytest.approx(expected, abs=1e-6)


def test_slopes_need_a_scaling_constant_but_only_when_used():
    without = bank(BANK, scaling_constant=None)
    assert require_times(without) is without.times
    with pytest.raises(InputError, match="scaling constant"):
        require_responses(without)
    assert unit_values(bank(BANK, scaling_constant=1.7), "information", 0)[1] == 1.7**2 / 4
    assert unit_values(bank("item,b\nA,0", scaling_constant=None), "information", 0) == [0.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,alpha,beta\nA,1.5,3", "'alpha', 'beta' differs between banks"),
        ("item,alpha,b\nA,1.5,0", "'alpha' differs between banks"),
        ("item,difficulty\nA,.2\nB,.4\nC,.5\nD,.7\nE,.9", "'difficulty' differs"),
        ("item,a,b,u\nA,1,0,0.9", "4PL"),
        ("item,a,b,d1,d2\nA,1,0,,\nB,1,0.3,0.5,-0.5", "row 3: item B lacks"),
        ("item,model,a,b\nA,GPCM,1,0", "item A lacks"),
        ("item,model,a,b,c\nA,3PL,1,0,", "item A lacks"),
        ("item,a,b\nA,1,0\nB,,0", "item B lacks"),
    ],
)
def test_doubtful_response_parameters_are_not_guessed(text, message):
    read = bank(text)
    with pytest.raises(InputError, match=message):
        require_responses(read)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,b\nA,0\nB,1\nA,2", "row 4: item A is also in row 2"),
        ("code,b\nA,0", "no column is called 'item'"),
        ("item,rt_alpha,rt_beta\nA,2,60", "natural logarithm"),
        ("item,rt_alpha,rt_beta\nA,2,4\nB,2,4\nC,2,45", "row 4: item C has rt_beta '45'"),
        ("item,a,b,c\nA,1,0,20", "chance of guessing"),
        ("item,a,b\nA,1,-999", "missing code"),
        ("item,model,a,b\nA,nominal,1,0", "not one of 1PL"),
        ("item,model,a,b1,b2\nA,GRM,1,1,-1", "do not rise"),
        ("item,a,b,b1,b2\nA,1,0.7,0.4,-0.4", "offsets"),
        ("item,a,b1,b2,b3\nA,1,0,,1", "gap among its steps"),
        ("item,enemies\n001,2\n002,", "Did you mean 002"),
    ],
)
def test_unusable_banks(text, message):
    with pytest.raises(InputError, match=message):
        bank(text)


def test_all_of_a_banks_mistakes_come_at_once():
    with pytest.raises(InputError) as caught:
        bank("item,a,b,rt_alpha,rt_beta,scored,enemies\nA,x,0,2,4,maybe,\nA,1,0,0,4,,Z")
    assert len(caught.value.messages) == 5


def test_enemies_are_mutual_and_listed_once():
    read = bank('item,enemies\nItem 1,"Item 2, x"\nItem 2,Item 1\nx,NA\ny,x Item_3\nItem_3,Item_3')
    assert read.enemies.tolist() == [[0, 1], [0, 2], [2, 3], [3, 4]]


def test_unscored_items_take_time_and_need_no_response_parameters():
    read = bank("item,b,rt_alpha,rt_beta,scored\nA,0,2,4,\nB,0,2,4,no\nC,,2,4,0")
    assert unit_values(read, "score", 0).tolist() == [0.5, 0, 0]
    assert unit_values(read, "mean time") == pytest.approx([np.exp(4.125)] * 3)


def test_the_time_unit_converts_to_seconds():
    read = bank("item,rt_alpha,rt_beta\nA,2,0", time_unit=60)
    assert read.times.beta == pytest.approx([np.log(60)])


def test_observed_times_give_back_the_parameters_that_made_them():
    rng = np.random.default_rng(1)
    groups = [Group("most", 0.8, 0.0, 0.25), Group("slow", 0.2, -0.4, 0.3)]
    speeds = np.r_[rng.normal(0, 0.25, 320_000), rng.normal(-0.4, 0.3, 80_000)]
    seconds = np.exp(4 - speeds + rng.normal(0, 0.5, len(speeds)))
    frame = pd.DataFrame({"item": ["A"], "time mean": seconds.mean(), "time sd": seconds.std()})
    times = read_bank(frame, groups=groups).times
    assert (times.beta[0], times.log_variance[0]) == pytest.approx((4, 0.25), abs=0.005)
    with pytest.raises(InputError, match="speed sd"):
        require_times(read_bank(frame))


def test_means_alone_are_matched_but_give_no_risk():
    read = bank("item,time\nA,40", groups=[Group("all", 1, 0, 0.3)])
    assert unit_values(read, "mean time") == [40]
    with pytest.raises(InputError, match="more than mean times"):
        require_times(read)


def test_sets_bring_reading_time_and_hand_down_attributes():
    sets = "set,words,rt_alpha,rt_beta,time mean,time sd\nQ,200,,,90,0\nP,300,2,5,,"
    read = load(bank=PASSAGES, sets=sets).bank
    assert read.attributes["words"].tolist() == pytest.approx(
        [300] * 2 + [200] * 2 + [np.nan], nan_ok=True
    )
    # Q is a recording: slow people take no longer over it.
    assert unit_values(read, "mean time", -1)[5:] == pytest.approx([np.exp(6.125), 90])
    assert "'Q' are not listed" in refusal(bank=PASSAGES, sets="set,words\nP,300")
    assert "'set dok'" in refusal(bank=PASSAGES, sets="set,dok\nP,1\nQ,1")


def test_the_columns_sheet_renames_and_fills_blanks():
    columns = "name,from,blank means\nitem,code,\nrt_alpha,alpha,\nrt_beta,beta,\nMC,,0"
    read = load(bank="code,item,alpha,beta,MC\nA,Add.,2,4,1\nB,Divide.,2,3,", columns=columns).bank
    assert (read.ids, read.attributes["mc"].tolist()) == (("A", "B"), [1, 0])
    assert read.times.beta == pytest.approx([4, 3])


@pytest.mark.parametrize(
    "text",
    [
        "Form,Item ID,Position\nX,A,2\nY,C,1\nX,B,1\nX,D,10",
        "form,item\nX,B\nx,A\nX,D\nY,C",
        "X,Y\nB,C\nA,\nD,",
        "position,X,Y\n2,A,\n1,B,C\n3,D,",
    ],
)
def test_forms_long_or_by_column(text):
    forms = read_forms(table(text), bank(BANK))
    assert {name: items.tolist() for name, items in forms.items()} == {"X": [1, 0, 3], "Y": [2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("form,item\n1,A\n1,Z", "row 3: item Z is not in the bank"),
        ("form,item\n1,A\n2,A\n1,A", "row 4: item A is on the same form in row 2"),
        ("form,item,position\n1,A,1\n1,B,1", "position 1 is on the same form"),
        ("X,Y\nA,B\nA,C", "row 3: item A"),
        ("A,B\nC,D", "Add a row of form names"),
    ],
)
def test_unusable_forms(text, message):
    with pytest.raises(InputError, match=message):
        read_forms(table(text), bank(BANK))


def test_steps_given_as_offsets_or_in_a_column_for_each_model():
    text = "item,a,alpha,b,Step 1 (d1),Step 2 (d2)\nA,1,,0.5,,\nB,,0.8,0.1,0.6,-0.6"
    columns = "name,from\na,a\na,alpha\nb minus 1,Step 1 (d1)\nb minus 2,Step 2 (d2)"
    information = unit_values(load(bank=text, columns=columns).bank, "information", 0.5)
    assert information == pytest.approx([0.25, 0.342312], abs=1e-6)
    with pytest.raises(InputError, match="item B lacks"):
        require_responses(load(bank=text, columns="name,from\na,a\na,alpha").bank)


def test_further_enemy_columns_count_if_they_list_items():
    read = bank("item,enemy_cluing,enemy_group\nA,B,C\nB,,C\nC,,")
    assert read.enemies.tolist() == [[0, 1]]
    assert any("'enemy_group' needs a blueprint rule" in note for note in read.notes)


def test_the_columns_sheet_names_reading_times_too():
    spec = load(
        bank=PASSAGES.replace("rt_", ""),
        sets="set,alpha,beta\nP,2,5\nQ,2,4",
        columns="name,from\nrt_alpha,alpha\nrt_beta,beta",
    )
    assert spec.bank.times.q[5:] == pytest.approx(np.exp([5.125, 4.125]))


@pytest.mark.parametrize(
    "header", ["reading time (s)", "beta", "time sd", "Duration", "AvgReadTime", "read_min"]
)
def test_a_reading_time_never_passes_for_an_attribute(header):
    assert "may be reading time" in refusal(bank=PASSAGES, sets=f"set,{header}\nP,90\nQ,60")
    assert load(bank=PASSAGES, sets="set,time period\nP,1850\nQ,1900").bank.times.q[5] == 0


def test_a_passages_words_are_not_added_up_over_its_items():
    given = {"bank": PASSAGES, "sets": "set,words\nP,300\nQ,200"}
    assert "type set sum" in refusal(
        **given, blueprint=[{"type": "sum", "of": "words", "max": 400}]
    )
    assert "type set sum" in refusal(**given, targets=[{"measure": "sum of words", "goal": 400}])


def test_phi_is_not_ignored_if_it_may_be_the_speed_sensitivity():
    with pytest.raises(InputError, match="may be the speed sensitivity"):
        bank("item,rt_alpha,rt_beta,phi\nA,2,4,1.1")
    assert bank("item,rt_alpha,rt_beta,phi\nA,2,4,0.3").times.phi[0] == 1


def test_single_precision_numbers_are_read_as_they_print():
    read = read_bank(pd.DataFrame({"item": ["A", "B"], "p": np.float32([0.3, np.nan])}))
    assert read.attributes["p"][0] == 0.3 and np.isnan(read.attributes["p"][1])


def test_enemies_that_pandas_saved_as_decimals():
    assert bank("item,enemies\n1,2.0\n2,").enemies.tolist() == [[0, 1]]
