import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastduel as fd
from fastduel.problems.instance import instance_of
from fastduel.problems.stored import decode_problem, encode_problem

THREE = [[0.5, 0.55, 0.55], [0.45, 0.5, 1.0], [0.45, 0.0, 0.5]]
CYCLE = [[0.5, 0.9, 0.3], [0.1, 0.5, 0.6], [0.7, 0.4, 0.5]]


def test_gaps_by_hand():
    instance = fd.Instance(THREE, 1)
    assert_allclose(instance.gaps("borda"), [0.175, 0, 0.5])
    assert_allclose(instance.gaps("condorcet"), [0, 0.05, 0.05])
    assert_allclose(instance.gaps("copeland"), [0, 0.5, 1])
    assert_array_equal(fd.Instance(CYCLE, 1).gaps("copeland"), 0)


def test_the_number_of_evaluators_follows_from_what_is_given():
    assert fd.Instance(THREE, 0.8).reliability.tolist() == [0.8]
    assert fd.Instance(THREE, 0.8, evaluators=3).reliability.tolist() == [0.8] * 3
    assert fd.Instance(THREE, fd.Beta(2, 1)).evaluators == 10
    assert fd.BradleyTerry(reliability=[0.9, 0.1]).evaluators == 2
    assert fd.BradleyTerry(reliability=0.7).evaluators == 10


def test_an_instance_keeps_its_own_copy():
    matrix = np.array(THREE)
    instance = fd.Instance(matrix, 1)
    matrix[0, 1] = 7
    assert instance.preferences[0, 1] == 0.55


def test_random_instances_follow_their_distributions():
    problem = fd.BradleyTerry(3, 2, score_variance=4, reliability=fd.Beta(3, 2))
    drawn = [instance_of(problem, 5, replicate) for replicate in range(400)]
    log_odds = [np.log(one.preferences[0, 1] / one.preferences[1, 0]) for one in drawn]
    assert stats.kstest(log_odds, stats.norm(0, 8**0.5).cdf).pvalue > 1e-3
    assert stats.kstest([one.reliability[1] for one in drawn], stats.beta(3, 2).cdf).pvalue > 1e-3


def arrivals_of(arrivals, horizon):
    problem = fd.Instance(THREE, [1, 1, 1, 1], arrivals=arrivals)
    return fd.trace(problem, "uniform", horizon=horizon)["evaluator"].to_numpy()


def test_ordered_arrivals():
    assert arrivals_of("round-robin", 6).tolist() == [0, 1, 2, 3, 0, 1]
    assert arrivals_of(fd.Arrivals.sequence([3, 3, 1]), 7).tolist() == [3, 3, 1, 3, 3, 1, 3]


def test_random_arrivals():
    assert stats.chisquare(np.bincount(arrivals_of("uniform", 2000))).pvalue > 1e-3
    counts = np.bincount(arrivals_of(fd.Arrivals.weighted([6, 0, 1, 3]), 2000))
    assert counts[1] == 0
    assert stats.chisquare(counts[[0, 2, 3]], [1200, 200, 600]).pvalue > 1e-3


@pytest.mark.compiled
def test_who_arrives_is_independent_of_the_votes_luck():
    rounds = fd.trace(fd.Instance(np.full((2, 2), 0.5), [1] * 1000), "uniform", 400_000).to_pandas()
    counts = rounds.groupby(["evaluator", "outcome"]).size()
    assert stats.chisquare(counts).pvalue > 1e-3


def test_votes_follow_the_model():
    rounds = fd.trace(fd.Instance([[0.5, 0.8], [0.2, 0.5]], [1, 0.5, 0.1]), "uniform", horizon=3000)
    evaluator, first, outcome = (rounds[c].to_numpy() for c in ("evaluator", "first", "outcome"))
    for index, chance in enumerate([0.8, 0.5, 0.26]):
        for_zero = ((first == 0) == (outcome == 1))[evaluator == index]
        assert stats.binomtest(int(for_zero.sum()), len(for_zero), chance).pvalue > 1e-3


def test_a_stored_problem_comes_back_bit_for_bit():
    large = instance_of(fd.BradleyTerry(40, 2000), 0, 0)
    named = fd.Instance(THREE, "0.9, 0.2", names=["a", "b", "c"], arrivals="weights(1,2)")
    stored = encode_problem(fd.Instances([large, named, fd.BradleyTerry()]))
    back = decode_problem(stored)
    assert encode_problem(back) == stored
    assert_array_equal(back[0].preferences, large.preferences)
    assert back[1].names == ("a", "b", "c")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fd.Instance([[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]], 1), r"square.*\(2, 3\)"),
        (lambda: fd.Instance([[0.5, 0.6], [0.6, 0.5]], 1), r"\[0, 1\] = 0.6.*sum to 1.2"),
        (lambda: fd.Instance([[0.5, np.nan], [0.5, 0.5]], 1), r"\[0, 1\] is nan"),
        (lambda: fd.Instance([[0.5]], 1), "from 2 to"),
        (lambda: fd.Instance([[0.5, 0.5], [0.5]], 1), "rows of one length"),
        (lambda: fd.Instance(THREE, [0.5, 1.2]), r"reliability\[1\] is 1.2"),
        (lambda: fd.Instance(THREE, []), "reliability must be"),
        (lambda: fd.Instance(THREE, "betta(2,1)"), "Did you mean 'beta'"),
        (lambda: fd.Instance(THREE, "beta(2)"), r"write it as beta\(2,1"),
        (lambda: fd.Instance(THREE, [1, 1], evaluators=3), "lists 2 values"),
        (lambda: fd.Instance(THREE, [1, 1], arrivals="sequence(0,2)"), "evaluator 2"),
        (lambda: fd.Instance(THREE, [1, 1], arrivals="weights(1,2,3)"), "3 arrival weights"),
        (lambda: fd.Instance(THREE, [1, 1], arrivals=[0, 1]), "Arrivals.sequence"),
        (lambda: fd.Arrivals.weighted([0, 0]), "all 0"),
        (lambda: fd.Arrivals.sequence([-1]), "is -1"),
        (lambda: fd.Instance(CYCLE, 1).gaps("condorcet"), "use the gap 'borda'"),
        (lambda: fd.BradleyTerry(arms=1), "arms must be.*not 1"),
        (lambda: fd.BradleyTerry(arms=10**6), "to 2,000"),
        (lambda: fd.BradleyTerry(score_variance=-1), "not -1"),
        (lambda: fd.Beta(0, 1), "not 0"),
        (lambda: fd.Mixture(0.5, 0.2), "sum to 0.7"),
        (lambda: fd.BradleyTerry(reliability="beta(1,1,min_mean=0.95)"), "lower min_mean"),
        (lambda: fd.BradleyTerry(change_at=5), "give both"),
        (lambda: fd.BradleyTerry(position_bias=2), "position_bias is 2"),
        (lambda: fd.simulate(fd.Intransitive(), "ucb", gap="condorcet"), "'copeland'"),
        (lambda: fd.BradleyTerry(position_bais=0.2), "Did you mean 'position_bias'"),
        (lambda: fd.Instances([]), "needs a list"),
    ],
)
def test_bad_problems_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_mixture_has_whole_numbers_of_each_kind():
    crowd = "mix(honest=0.5,spammers=0.15,attackers=0.35,attacker_reliability=0)"
    wanted = [0.9] * 4 + [0.5] + [0.0] * 2
    assert fd.BradleyTerry(evaluators=7, reliability=crowd).reliability.tolist() == wanted


def test_a_conditioned_crowd_is_the_basic_one_with_poor_draws_replaced():
    def means(crowd):
        curves = fd.simulate(fd.BradleyTerry(2, 4, reliability=crowd), "uniform", 1, 400).curves
        return curves["mean_reliability"].to_numpy()

    basic, conditioned = means(fd.Beta(1, 1)), means(fd.Beta(1, 1, min_mean=0.55))
    kept = basic > 0.55
    assert_array_equal(basic[kept], conditioned[kept])
    assert conditioned.min() > 0.55
    assert stats.ks_2samp(conditioned[kept], conditioned[~kept]).pvalue > 1e-3


def test_zipf_arrivals():
    counts = np.bincount(arrivals_of("zipf(1)", 2500))
    assert stats.chisquare(counts, [1200, 600, 400, 300]).pvalue > 1e-3


def test_a_crowd_changes_at_its_round():
    problem = fd.Instance([[0.5, 1], [0, 0.5]], 1.0, change_at=4, reliability_after=0.0)
    rounds = fd.trace(problem, "uniform", 6).to_pylist()
    assert [(row["first"] == 0) == row["outcome"] for row in rounds] == [True] * 3 + [False] * 3
    errors = fd.simulate(problem, "bs-k", 6, 1, checkpoints=[3, 4]).curves["reliability_error"]
    assert errors.to_pylist() == [0, 1, 1]


@pytest.mark.parametrize(("shuffle", "best_first"), [(True, 0.5), (False, 1.0)])
def test_position_bias_favours_the_arm_shown_first(shuffle, best_first):
    problem = fd.Instance([[0.5, 1], [0, 0.5]], 1.0, position_bias=0.3, shuffle_sides=shuffle)
    rounds = fd.trace(problem, "ucb:cap=9", 1500).slice(100)
    first, outcome = rounds["first"].to_numpy(), rounds["outcome"].to_numpy()
    assert np.mean(first == 0) == pytest.approx(best_first, abs=0.05)
    assert outcome[first == 0].all()
    if shuffle:
        upsets = outcome[first == 1]
        assert stats.binomtest(int(upsets.sum()), len(upsets), 0.3).pvalue > 1e-3


def test_intransitive_matrices_have_the_stated_noise_and_survive_storing():
    problem = fd.Intransitive(3, pair_variance=2, change_at=9, reliability_after="beta(1,2)")
    problem = decode_problem(encode_problem(problem))
    drawn = np.array([instance_of(problem, 0, replicate).preferences for replicate in range(300)])
    log_odds = np.log(drawn / drawn.transpose(0, 2, 1))
    around = log_odds[:, 0, 1] + log_odds[:, 1, 2] + log_odds[:, 2, 0]
    assert stats.kstest(around, stats.norm(0, 6**0.5).cdf).pvalue > 1e-3
    assert instance_of(problem, 0, 0).reliability_after.shape == (10,)
