"""Each built-in behaviour against its definition, by frequencies in a trace."""

import itertools
import json
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastduel as fd
from fastduel.problems.building import Builder
from fastduel.problems.instance import instance_of
from fastduel.problems.stored import decode_problem, encode_problem
from tests.helpers.problems import CYCLE, EVERYTHING, WILD, traced
from tests.helpers.statistics import assert_share
from tests.helpers.sweeps import rows

SURE = np.triu(np.ones((3, 3)), 1)


def test_ties_and_abstentions_have_each_evaluators_rate():
    rounds = traced(fd.Instance(SURE, 1, tie_rate=[0.2, 0.5], abstain_rate=[0.4, 0]))
    for (_, own), tie, abstain in zip(
        rounds.groupby("evaluator"), (0.2, 0.5), (0.4, 0), strict=True
    ):
        assert_share(own.outcome.isna(), abstain)
        assert_share(own.outcome.dropna() == 0.5, tie)
    decided = rounds.query("outcome in (0, 1)")
    assert len(decided) > 1000
    assert (decided.outcome == (decided["first"] < decided["second"])).all()


def test_a_favourite_is_picked_only_where_it_is_shown():
    rounds = traced(fd.Instance(SURE, 1, favourite_bias=0.4, favourites=[2, 1]))
    winner = np.where(rounds.outcome == 1, rounds["first"], rounds["second"])
    worse = np.maximum(rounds["first"], rounds["second"])
    is_favourite = worse == 2 - rounds.evaluator
    assert_share((winner == worse)[is_favourite], 0.4)
    assert set((winner == worse)[~is_favourite]) == {False}


def test_random_favourites_are_uniform_and_are_the_instances():
    problem = fd.Instance(SURE, 1, evaluators=300, favourite_bias=1)
    favourites = instance_of(problem, 0, 1).favourites
    assert stats.chisquare(np.bincount(favourites)).pvalue > 1e-3
    rounds = traced(problem, 300, replicate=1)
    assert set(rounds.outcome[rounds["first"] == favourites[rounds.evaluator]]) == {1}


@pytest.mark.parametrize("delay", [5, "geometric(5)"])
def test_a_delayed_vote_is_heard_at_the_end_of_its_round_and_in_order(delay):
    problem = fd.Instance(CYCLE, [0.9, 0.6], delay=delay, abstain_rate=0.2)
    rounds = traced(problem, 1500).dropna()
    waits = rounds.heard_at - rounds["round"]
    for wait in (0, 5):
        assert_share(waits == wait, float(wait == 5) if delay == 5 else (5 / 6) ** wait / 6)
    votes = fd.simulate(problem, "uniform", 100, 1, metrics="votes").curves["votes"]
    assert votes.to_pylist() == [(rounds.heard_at <= t).sum() for t in range(1, 101)]
    # The descent depends on the order of the votes.
    seen, agent = fd.trace(problem, "bs-un", 80, estimates=True), fd.Agent("bs-un", 3, 2)
    heard = seen.to_pandas().query("heard_at < 80").sort_values(["heard_at", "round"])
    for vote in zip(
        *(heard[name] for name in ("evaluator", "first", "second", "outcome")), strict=True
    ):
        agent.observe(*vote)
    # A simulation descends in single precision, and an agent in double.
    assert_allclose(seen["preferences"][-1].as_py(), agent.preferences, atol=1e-6)
    assert_allclose(seen["reliability"][-1].as_py(), agent.reliability, atol=1e-9)


@pytest.mark.parametrize("rounds", [2, 7, 100])
def test_a_batch_is_heard_at_the_end_of_its_last_round(rounds):
    problem = fd.Instance(CYCLE, [0.9, 0.6], delay=f"batch({rounds})")
    cast = traced(problem, 250)
    assert_array_equal(cast.heard_at, np.ceil(cast["round"] / rounds) * rounds)
    curves = fd.simulate(problem, "uniform", 250, 2, checkpoints=250, metrics="votes").curves
    assert_array_equal(curves["votes"], curves["round"].to_numpy() // rounds * rounds)


@pytest.mark.parametrize("delay", [0, 5])
def test_votes_and_their_cost_still_count_once_a_policy_has_forgotten_them(delay):
    problem, metrics = fd.BradleyTerry(4, 3, delay=delay), ["votes", "cumulative_cost"]
    curves = fd.simulate(problem, "uniform:half_life=10", 100, 2, metrics=metrics).curves
    assert_array_equal(curves["cumulative_cost"], curves["round"])
    assert_array_equal(curves["votes"], (curves["round"].to_numpy() - delay).clip(0))


def test_settings_that_do_nothing_change_no_number():
    def curves(problem):
        return fd.simulate(problem, ["bs-k", "dts"], 80, 3).curves

    basic, idle = (
        fd.BradleyTerry(4, 3),
        {"tie_rate": 0, "abstain_rate": 0, "favourite_bias": 0, "delay": 0},
    )
    for same in (
        fd.BradleyTerry(4, 3, **idle),
        fd.BradleyTerry(4, 3, arrivals="chosen", cost=[1, 2, 3]),
        fd.BradleyTerry(4, 3, delay="batch(1)", taste_variance=0),
        fd.Phases({1: basic}),
    ):
        assert curves(same).equals(curves(basic))
    in_two = curves(fd.Phases({1: basic, 30: {"tie_rate": 0}}))
    assert_allclose(in_two.columns[3:], curves(basic).columns[3:], rtol=1e-12)
    later = fd.Phases({1: basic, 30: {"reliability": 0.7}})
    assert curves(later).equals(curves(fd.BradleyTerry(4, 3, change_at=30, reliability_after=0.7)))


def test_regret_and_votes_follow_the_current_phase():
    one, other = fd.Instance(SURE, [1, 1]), fd.Instance(SURE.T, [1, 1], arrivals="sequence(1)")
    problem = fd.Phases({1: one, 11: other, 21: {"reliability": 0}, 31: one})
    rounds = traced(problem, 60)
    assert rounds.phase.tolist() == [0] * 10 + [1] * 10 + [2] * 10 + [3] * 30
    assert ((rounds.outcome == (rounds["first"] < rounds["second"])) == (rounds.phase != 1)).all()
    assert (set(rounds.evaluator[10:30]), set(rounds.evaluator[30:])) == ({1}, {0, 1})
    gaps = (rounds["first"] + rounds["second"]) / 4
    regret = fd.simulate(problem, "uniform", 60, 1).curves["cumulative_average_regret"]
    assert_allclose(regret, np.where(rounds.phase.isin([1, 2]), 1 - gaps, gaps).cumsum())


def test_a_phase_has_new_arms_unless_it_only_changes_conditions():
    played = instance_of(WILD, 3, 1)
    first, second, third = (played.phases[start].preferences for start in (1, 21, 41))
    assert ((first == second).all(), (first == third).all()) == (True, False)
    again = decode_problem(json.loads(json.dumps(encode_problem(WILD))))
    for same in (played, again):
        assert traced(same, 60, seed=3, replicate=1).equals(traced(WILD, 60, seed=3, replicate=1))


@pytest.mark.parametrize("spread", [0, 0.6, 1])
def test_mallows_preferences_are_the_marginals_of_its_rankings(spread):
    wanted = np.eye(4) / 2
    orders = list(itertools.permutations(range(4)))
    weights = np.array(
        [spread ** sum(a > b for a, b in itertools.combinations(o, 2)) for o in orders]
    )
    for order, weight in zip(orders, weights / weights.sum(), strict=True):
        for ahead, behind in itertools.combinations(order, 2):
            wanted[ahead, behind] += weight
    drawn = [
        instance_of(fd.Mallows(4, spread), 0, replicate).preferences for replicate in range(30)
    ]
    rank = np.argsort(-drawn[0].sum(axis=1))
    assert_allclose(drawn[0][np.ix_(rank, rank)], wanted, atol=1e-12)
    assert spread == 1 or len({matrix.sum(axis=1).argmax() for matrix in drawn}) == 4


def test_a_submatrix_is_a_uniform_subset_with_its_names():
    whole_matrix = instance_of(fd.BradleyTerry(5), 0, 0).preferences
    problem, picks = fd.Submatrix(fd.Matrix(whole_matrix, tuple("01234")), 3), []
    for replicate in range(150):
        instance = instance_of(problem, 0, replicate)
        picks.append(own := [int(name) for name in instance.names])
        assert_array_equal(instance.preferences, whole_matrix[np.ix_(own, own)])
    assert stats.chisquare(np.bincount(np.array(picks)[:, 0])).pvalue > 1e-3
    fd.simulate(problem, "uniform", 2, 1, gap="condorcet")


@pytest.mark.parametrize(
    ("crowd", "wanted"),
    [
        ("uniform(0.5,0.9)", stats.uniform(0.5, 0.4)),
        (one := stats.triang(0.2, loc=0.1, scale=0.8), one),
    ],
)
def test_crowds_follow_their_distribution_and_survive_storing(crowd, wanted):
    problem = decode_problem(encode_problem(fd.BradleyTerry(2, 800, reliability=crowd)))
    assert stats.kstest(instance_of(problem, 0, 0).reliability, wanted.cdf).pvalue > 1e-3


def test_replicates_depend_on_nothing_else_in_any_world():
    alone = fd.simulate(WILD, "bs-k:ask=best", 70, 3, n_jobs=1).curves
    crowded = fd.simulate(WILD, ["bs-k:ask=best", "dts"], 70, 9, n_jobs=2).curves
    assert crowded[: len(alone)].equals(alone)
    one, other = (traced(WILD, 70, name, replicate=2) for name in ("uniform", "mbtw"))
    assert one[["evaluator", "heard_at"]].equals(other[["evaluator", "heard_at"]])


def test_the_command_line_and_sweeps_build_the_same_worlds(cli, tmp_path):
    changes = {11: {"reliability": "beta(3,1,min_mean=0.6)", "tie_rate": 0.3}, 21: {"spread": 0.5}}
    text = "11:reliability=beta(3,1,min_mean=0.6),tie_rate=0.3", "21:spread=0.5"
    later = fd.Mallows(4, 0.5, **EVERYTHING | changes[11])
    wanted = fd.simulate(
        fd.Phases({1: fd.Mallows(4, **EVERYTHING), 11: changes[11], 21: later}), "ucb", 30, 2
    )
    command = ["run", "--policy", "ucb", "--horizon", 30, "--replicates", 2, "--kind", "mallows"]
    for name, value in EVERYTHING.items():
        command += [f"--{name.replace('_', '-')}", *np.atleast_1d(value)]
    assert cli(*command, "--arms", 4, "--phases", *text)[1] == f"{wanted}\n"
    problem = EVERYTHING | {"abstain_rate": [[0.3, 0, 0.1]], "kind": "mallows", "arms": 4}
    spec = {"policies": ["ucb"], "horizon": 30, "replicates": 2}
    first = rows(fd.sweep(spec | {"problem": problem | {"phases": ["none", changes]}}, tmp_path))
    results = fd.sweep(spec | {"problem": problem | {"phases": ["; ".join(text)]}}, tmp_path)
    assert first
    assert rows(results) == first
    assert (
        results.filter(phases=[changes])
        .curves.select(wanted.curves.column_names)
        .equals(wanted.curves)
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fd.BradleyTerry(tie_rate=1.5), "tie_rate is 1.5"),
        (lambda: fd.BradleyTerry(3, 2, abstain_rate=[0, 0, 0]), "lists 3 values"),
        (lambda: fd.BradleyTerry(3, favourites=[0, 3]), "favourite arm must be.*not 3"),
        (lambda: fd.BradleyTerry(delay=-1), "not -1"),
        (lambda: fd.BradleyTerry(delay="poisson(3)"), "geometric"),
        (lambda: fd.BradleyTerry(delay="batch(0)"), "length of a batch"),
        (lambda: fd.BradleyTerry(delay="batch(2.5)"), "length of a batch"),
        (lambda: fd.BradleyTerry(cost=-2), "cost is -2"),
        (lambda: fd.BradleyTerry(reliability=stats.norm(0.7, 0.1)), "use a bounded one"),
        (lambda: fd.BradleyTerry(reliability="uniform(0.9,0.5)"), "upper end"),
        (lambda: fd.Phases({2: fd.Mallows()}), "round 1"),
        (lambda: fd.Phases({1: fd.Mallows(3), 5: fd.Mallows(4)}), "same numbers of arms"),
        (lambda: fd.Phases({1: fd.Mallows(), 5: {"arrivals": "chosen"}}), "every phase"),
        (lambda: fd.Submatrix(CYCLE, 4), "from 2 to 3"),
        (lambda: fd.simulate(fd.Submatrix(CYCLE, 3), "ucb", gap="condorcet"), "has a cycle"),
    ],
)
def test_bad_worlds_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_unshuffled_seats_survive_storing_when_only_a_later_phase_has_seat_bias():
    first = fd.BradleyTerry(4, 3, shuffle_sides=False)
    problem = fd.Phases({1: first, 5: {"position_bias": 0.4}})
    again = decode_problem(json.loads(json.dumps(encode_problem(problem))))
    assert not instance_of(again, 0, 0).phases[5].shuffle_sides
    assert encode_problem(again) == encode_problem(problem)


def test_a_phase_changes_only_what_it_names():
    base = fd.BradleyTerry(3, reliability=0.9, change_at=20, reliability_after=0.1)
    played = instance_of(fd.Phases({1: base, 10: {"tie_rate": 0.2}}), 0, 0).phases
    found = {t: (one.reliability[0], one.tie_rate[0]) for t, one in played.items()}
    assert found == {1: (0.9, 0), 10: (0.9, 0.2), 20: (0.1, 0.2)}
    phases = "5:reliability=0.6 5:tie_rate=0.1 9: 12:kind=mallows"
    built = Builder(fd.read_matrix, fd.Replay).build(
        {"arms": 4, "reliability": [1, 1], "phases": phases}
    )
    last = built.phases[12]
    assert (last.arms, last.reliability.tolist(), last.tie_rate[0]) == (4, [0.6, 0.6], 0.1)


def test_new_options_and_kinds_can_be_swept_against_their_baselines(tmp_path):
    spec = {"policies": ["dts", "dts-b"], "horizon": 5, "replicates": 1}
    problem = {"arms": 3, "arrivals": "chosen"}
    fd.sweep(spec | {"problem": problem}, tmp_path)
    problem |= {"kind": ["bradley-terry", "mallows"], "spread": [0.5, 0.9]}
    options = {"ask": ["uniform", "best"], "prior": ["none", 1]}
    results = fd.sweep(spec | {"problem": problem, "options": options}, tmp_path)
    assert len(results.filter(kind="mallows").summary()) == 2 * (1 + 4)
    assert len(results.filter(kind="bradley-terry").summary()) == 1 + 4


@pytest.mark.parametrize("change_at", [1, 9])
@pytest.mark.parametrize(
    "build",
    [
        partial(fd.Instance, CYCLE, names=["a", "b", "c"]),
        partial(fd.Submatrix, CYCLE, 3, names=["a", "b", "c"]),
        partial(fd.Generated, lambda rng: fd.Instance(CYCLE, names=["a", "b", "c"])),
    ],
)
def test_a_change_of_crowd_is_phases_that_read_like_one_instance(build, change_at):
    problem = build(reliability=[0.9, 0.8], change_at=change_at, reliability_after="beta(1,2)")
    played = pickle.loads(pickle.dumps(instance_of(problem, 0, 0)))
    assert isinstance(played, fd.Phases)
    assert (played.reliability.tolist(), sorted(played.names)) == ([0.9, 0.8], ["a", "b", "c"])
    assert played.gaps().shape == (3,)
    for same in (played, decode_problem(encode_problem(problem))):
        assert traced(same, 30, "bs-k").equals(traced(problem, 30, "bs-k"))
