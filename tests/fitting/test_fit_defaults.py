"""What `fit` gives with no options, compared with the truth as it stands."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from benchmarks import check_fit
from benchmarks.check_fit import PLAIN, SIX_ARMS, mixed_crowd, seeded
from benchmarks.vote_logs import crowd_frame
from tests.helpers.logs import rows_of
from tests.helpers.paths import CASES

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("ignore:Fans|One score|About")]


def test_an_honest_crowd_gets_the_plain_scores():
    ours, plain = (fd.fit(CASES / "honest_crowd.csv", scale="elo", **one) for one in ({}, PLAIN))
    assert_allclose(ours.arms["score"], plain.arms["score"])
    gap, low, high = ours.difference("ash", "fir")
    assert gap == pytest.approx(222, abs=1)
    assert low < 243 < high


def test_a_judge_that_favours_its_own_answers_is_named():
    fit = fd.fit(CASES / "self_judge.csv")
    assert fit.arms["arm"][0].as_py() == "ash"
    assert fit.evaluators["favours"].to_pylist() == ["birch", None]
    assert "in 83% of 356 votes, where the other votes predict 48%" in repr(fit)


def test_the_prior_does_not_flatten_a_chain():
    gap, low, high = fd.fit(CASES / "ladder.csv", scale="elo").difference("ckpt29", "ckpt00")
    assert low < 3739 - 1000 < high
    assert gap == pytest.approx(3739 - 1000, rel=0.03)


def test_no_rank_is_sure_when_another_arm_beats_all():
    with pytest.warns(UserWarning, match="does not fit.*'birch' beats every arm"):
        fit = fd.fit(CASES / "condorcet.csv")
    assert all(row["rank_low"] < row["rank_high"] for row in fit.arms.to_pylist())
    assert fit.difference("ash", "birch")[1] < 0


def test_an_arm_with_three_votes_does_not_lead():
    arms = fd.fit(CASES / "thin.csv").arms.to_pandas()
    assert list(arms.provisional) == list(arms.votes == 3)
    assert not arms.provisional[0]


def test_ties_do_not_make_a_judge_careless():
    judge = max(
        rows_of(fd.fit(CASES / "cautious_judge.csv").evaluators).values(),
        key=lambda row: row["tie_share"],
    )
    assert (judge["verdict"], round(judge["tie_share"], 2)) == ("reliable", 0.91)
    assert judge["reliability"] > 0.95


@pytest.mark.parametrize(
    ("reliability", "each", "world"),
    [
        (np.ones(20), 100, {}),
        (np.ones(600), 10, {}),
        (mixed_crowd(50), 100, {}),
        (np.ones(30), 100, {"pull": 0.4, "in_order": 0.8}),
    ],
)
def test_the_scale_is_honest(reliability, each, world):
    found = check_fit.gap_and_coverage(reliability, each, 40, **world)
    assert found["gap / truth"] == pytest.approx(1, abs=0.07)
    assert found["scores covered"] > 0.88


@pytest.mark.parametrize("world", [{}, {"tastes": 0.5}, {"prompts": 30}])
def test_equal_arms_are_seldom_called_different(world):
    pairs = [(0, 1), (2, 3), (4, 5)]
    scores = np.repeat([0.5, 0, -0.5], 2)
    assert check_fit.called_different(scores, pairs, 15, 200, 40, **world) <= 0.1


def test_many_small_accounts_cannot_push_an_arm():
    found = check_fit.campaign_wins(100, 20)
    assert found["ours"] <= 0.15 < found["plain"]


@pytest.mark.parametrize(
    ("reliability", "each", "reach"),
    [(np.ones(100), 30, 3.0), (mixed_crowd(2000), 5, 1.5), (np.ones(2000), 30, 3.0)],
)
def test_nothing_is_imagined_in_a_crowd_that_fits_the_model(reliability, each, reach):
    scores, said = np.linspace(reach, -reach, 8), []
    for rng in seeded(6):
        text = repr(fd.fit(crowd_frame(rng, scores, reliability, each)))
        said += [word in text for word in ("One score", "push", "Fans", "taste", "one seat")]
    assert sum(said) <= 2


def test_judging_each_duel_in_both_orders_changes_nothing():
    log = crowd_frame(np.random.default_rng(0), SIX_ARMS, np.ones(100), 15)
    log["question_id"] = range(len(log))
    other = np.where(log.winner == "left", "right", "left")
    twice = pd.concat([log, log.assign(left=log.right, right=log.left, winner=other)])
    fit = fd.fit(twice)
    assert_allclose(fit.difference("m0", "m5"), fd.fit(log).difference("m0", "m5"), atol=0.05)
    assert set(fit.evaluators["verdict"].to_pylist()) <= {"reliable", "too few votes to tell"}


def test_a_grouping_column_is_found_even_after_its_file_has_gone(tmp_path):
    log = crowd_frame(np.random.default_rng(0), SIX_ARMS, np.ones(15), 200, prompts=30)
    log.assign(language=log.prompt % 3).to_csv(tmp_path / "votes.csv", index=False)
    votes = fd.read_votes(tmp_path / "votes.csv")
    (tmp_path / "votes.csv").unlink()
    assert_allclose(fd.fit(votes).arms["low"], fd.fit(log, cluster="prompt").arms["low"])
    few_values = fd.fit(log.assign(prompt=log.prompt % 3))
    assert_allclose(fd.fit(votes, cluster=False).arms["low"], few_values.arms["low"])


def test_a_judge_that_disagrees_cannot_outvote_the_trusted():
    errors = []
    for rng in seeded(10):
        humans = crowd_frame(rng, SIX_ARMS, np.ones(1), 300).assign(worker="humans")
        logs = [humans]
        for taste in (0, [0, 0, 0, 1.5, 0, -1]):
            judge = crowd_frame(rng, SIX_ARMS + taste, np.ones(1), 10_000).assign(worker="judge")
            logs.append(pd.concat([humans, judge]))
        found = [fd.fit(log, trusted="humans").arms.sort_by("arm")["score"] for log in logs]
        errors.append(np.std(found - SIX_ARMS, axis=1))
    alone, with_agreeing, with_disagreeing = np.mean(errors, axis=0)
    assert with_agreeing < 0.7 * alone
    assert with_disagreeing < 1.2 * alone


def test_trusted_crowd_votes_are_sharpened_by_a_public_judge(public_data):
    found = check_fit.anchored_errors(4)
    assert found["error joined"] < 0.8 * found["error alone"]
    assert found["covered"] > 0.85


def test_an_int_that_could_be_an_index_or_a_name_is_refused():
    log = crowd_frame(np.random.default_rng(0), np.linspace(1, -1, 12), np.ones(12), 40)
    log = log.assign(left=log.left.str[1:].astype(int), right=log.right.str[1:].astype(int))
    fit = fd.fit(log)
    for call in (
        lambda: fd.fit(log, anchor=2),
        lambda: fit.difference(2, "0"),
        lambda: fd.fit(log, trusted=[2]),
        lambda: fd.Agent.from_votes(log, trusted=2),
        lambda: fd.trace(fd.Replay(log), "bs-ts:trusted=2"),
    ):
        with pytest.raises(ValueError, match="write '2' for the one with that name, or '10'"):
            call()
    assert fit.difference(0, 1) == fit.difference("0", "1")


def test_trust_reaches_a_part_in_which_the_trusted_did_not_vote():
    rng, eta = np.random.default_rng(0), np.array([1, 1, 0, 0, 0])
    parts = [crowd_frame(rng, SIX_ARMS, eta, 200).assign(part=name) for name in "ab"]
    log = pd.concat([parts[0], parts[1][parts[1].worker > 0]])
    for fit in fd.fit(log, by="part", trusted="0").values():
        assert fit.difference("m0", "m5")[1] > 0


def test_the_order_of_the_rows_and_the_seating_of_names_do_not_matter():
    rng = np.random.default_rng(0)
    log = crowd_frame(rng, SIX_ARMS, mixed_crowd(20), 60, tastes=0.4, prompts=20, pull=0.4)
    renamed = log.sample(frac=1, random_state=0).replace({"m0": "z"})
    one, other = fd.fit(log), fd.fit(renamed)
    assert_allclose(other.difference("z", "m3"), one.difference("m0", "m3"), atol=2e-3)
    assert one.arms["chance_best"].to_numpy().sum() == pytest.approx(1)


def test_the_output_leads_with_the_answer_and_lists_no_unknown_evaluators():
    lines = repr(fd.fit(CASES / "honest_crowd.csv")).splitlines()
    assert lines[0].startswith("'ash' leads")
    assert "Head to head, as logged, it won" in lines[1]
    assert not any("too few votes to tell  " in line for line in lines)


def test_a_newcomer_leads_once_it_is_surely_ahead_and_its_interval_holds_the_truth():
    scores, covered, leads = np.append(SIX_ARMS, 3), [], []
    for rng in seeded(10):
        log = crowd_frame(rng, scores, np.ones(20), 150)
        is_new = (log.left == "m6") | (log.right == "m6")
        for count in (3, 10, 19):
            fit = fd.fit(log[~is_new | (is_new.cumsum() <= count)])
            _, low, high = fit.difference("m6", "m0")
            covered.append(low < 2.3 < high)
            leads.append(fit.arms["arm"][0].as_py() == "m6")
    assert np.mean(covered) >= 0.9
    assert not any(leads[::3])
    assert np.mean(leads[2::3]) >= 0.7


@pytest.mark.filterwarnings("ignore:The ranking may be")
@pytest.mark.parametrize("arms", [2, 3])
def test_tastes_among_few_arms_do_not_make_a_sure_leader(arms):
    pairs = list(itertools.combinations(range(arms), 2))
    assert check_fit.called_different(np.zeros(arms), pairs, 15, 100, 100, tastes=0.4) <= 0.12


def test_agreeing_on_other_arms_does_not_vouch_for_one_that_the_trusted_never_saw():
    rng = np.random.default_rng(0)
    humans = crowd_frame(rng, SIX_ARMS, np.ones(1), 300).query("left != 'm2' and right != 'm2'")
    judge = crowd_frame(rng, SIX_ARMS + 1.5 * (np.arange(6) == 2), np.ones(1), 2000)
    with pytest.warns(UserWarning, match="hardly saw 'm2'"):
        fit = fd.fit(pd.concat([humans, judge.assign(worker="judge")]), trusted="0")
    _, low, high = fit.difference("m2", "m0")
    assert low < SIX_ARMS[2] - SIX_ARMS[0] < high
    with pytest.warns(UserWarning, match="Judged only by itself.*'m2'"):
        fd.fit(judge.assign(worker="m2"))


def test_an_anchor_that_a_part_lacks_is_refused():
    log = crowd_frame(np.random.default_rng(0), SIX_ARMS, np.ones(2), 50)
    with pytest.raises(ValueError, match="'m0' has no votes where 'part' is 'false'"):
        fd.fit(log.assign(part=(log.left == "m0") | (log.right == "m0")), by="part", anchor="m0")
