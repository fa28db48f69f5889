import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import fastduel as fd
from benchmarks import check_fit
from benchmarks.vote_logs import frame_of, real_log, subset
from tests.helpers import naive
from tests.helpers.logs import (
    AWKWARD,
    METHODS,
    SCORES,
    crowd_log,
    log_likelihood,
    log_of,
    with_counts_and_shares,
)

pytestmark = pytest.mark.filterwarnings("ignore:There are too few", "ignore:The ranking may be")


@pytest.mark.parametrize("reliability", [1, [0.9, 0.2, 0.7]])
def test_fixed_reliabilities_give_the_posterior_mode(reliability):
    votes = with_counts_and_shares(crowd_log([0.9, 0.2, 0.7], 200))
    eta = np.broadcast_to(reliability, 3)[votes.evaluator]
    wanted = optimize.minimize(
        lambda s: s @ s / 6 - log_likelihood(votes, s, eta).sum(), 0 * SCORES
    )
    fit = fd.fit(votes, reliability=reliability, prior_variance=3)
    assert_allclose(fit.arms.sort_by("arm")["score"], wanted.x, atol=1e-4)


@pytest.mark.parametrize("weighting", ["counts", "equal"])
def test_the_pairwise_fit_is_a_fixed_point_of_the_papers_updates(weighting):
    votes, wins = crowd_log([0.9, 0.8, 0.3], 400), np.zeros((3, 5, 5))
    np.add.at(wins, (votes.evaluator, votes.first, votes.second), votes.outcome)
    np.add.at(wins, (votes.evaluator, votes.second, votes.first), 1 - votes.outcome)
    fit = fd.fit(votes, "pairwise", weighting=weighting)
    eta = fit.evaluators["reliability"].to_numpy()
    assert fit.converged
    assert_allclose(fit.preferences, naive.preferences(wins, eta, weighting).clip(0, 1), atol=1e-4)
    again = naive.reliability(wins, fit.preferences, eta, 50, weighting).clip(0, 1)
    assert_allclose(eta, again, atol=1e-5)


@pytest.mark.compiled
@pytest.mark.parametrize("method", METHODS)
def test_verdicts_follow_the_evidence(method):
    votes = crowd_log([0.9, 0.9, 0.85, 0.5, 0.1, 0.1], 6000)
    votes = subset(votes, (votes.evaluator != 5) | (np.arange(6000) < 12))
    verdicts = fd.fit(votes, method).evaluators["verdict"].to_pylist()
    assert verdicts == ["reliable"] * 3 + ["spammer", "attacker", "too few votes to tell"]


@pytest.mark.parametrize("method", METHODS)
def test_a_trusted_evaluator_fixes_the_sign(method):
    votes = crowd_log([0.9, 0.1, 0.15, 0.2], 500)
    assert fd.fit(votes, method).arms["arm"][0].as_py() == votes.arms[-1]
    fit = fd.fit(votes, method, trusted=[votes.evaluators[0]])
    assert fit.arms["arm"][0].as_py() == votes.arms[0]
    assert fit.evaluators["verdict"].to_pylist() == ["trusted"] + ["attacker"] * 3


@pytest.mark.parametrize("method", METHODS)
def test_a_chain_of_single_comparisons_accuses_nobody(method):
    fit = fd.fit(log_of(*(f"m{i:02} m{i + 1:02} left e{i % 3} 1" for i in range(40))), method)
    assert [fit.arms["arm"][end].as_py() for end in (0, -1)] == ["m00", "m40"]
    assert set(fit.evaluators["verdict"].to_pylist()) == {"not estimated"}


@pytest.mark.compiled
@pytest.mark.parametrize("method", METHODS)
def test_the_only_link_to_an_arm_is_not_judged_by_itself(method):
    rows = [f"{pair} left {who} 20" for pair in ("x y", "y z", "x z") for who in "abc"]
    fit = fd.fit(log_of(*rows, "new x left lone 30"), method)
    assert fit.evaluators["verdict"].to_pylist() == ["reliable"] * 3 + ["too few votes to tell"]
    assert fit.preferences[0, 1] > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_one_trusted_slip_does_not_overrule_a_crowd_but_raises_doubt(method):
    rows = [f"{pair} left {who} 9" for pair in ("x y", "y z") for who in "abc"]
    rows += [f"{pair} right {who} 2" for pair in ("x y", "y z") for who in "abc"]
    with pytest.warns(UserWarning, match="upside down|too few"):
        fit = fd.fit(log_of(*rows, "x y right boss 1"), method, trusted="boss")
    assert fit.arms["arm"].to_pylist() == ["x", "y", "z"]
    assert "upside down" in repr(fit)
    assert "attacker" not in fit.evaluators["verdict"].to_pylist()


@pytest.mark.parametrize("method", METHODS)
def test_trust_reaches_only_the_groups_that_it_is_linked_to(method):
    hostile = ["x y left boss 20", *(f"x y right bad{n} 20" for n in range(3))]
    fit = fd.fit(
        log_of(*hostile, *(f"u v left good{n} 20" for n in range(3))), method, trusted="boss"
    )
    assert fit.arms["arm"].to_pylist() == ["u", "v", "x", "y"]
    assert "None reaches the groups [1]" in repr(fit)


@pytest.mark.compiled
def test_the_pairwise_model_admits_when_it_is_fitting_noise():
    with pytest.warns(UserWarning, match="too few votes for the pairwise model"):
        fit = fd.fit(crowd_log([0.9] * 200, 600), "pairwise")
    assert set(fit.evaluators["verdict"].to_pylist()) == {"too few votes to tell"}


def test_position_bias_is_measured_beyond_the_arms_merits():
    rows = ["x y left fair 45", "x y right fair 5", "x y left keen 25", "y x left keen 25"]
    fair, keen = fd.fit(log_of(*rows)).evaluators.to_pylist()
    assert (fair["first_share"], keen["first_share"]) == (0.9, 1)
    assert fair["position_low"] < 0 < fair["position_high"]
    assert keen["position_low"] > 0.8


@pytest.mark.compiled
@pytest.mark.parametrize("method", METHODS)
def test_repeating_each_vote_within_a_cluster_buys_no_certainty(method):
    once = frame_of(600, 5, 4).assign(prompt=range(600))
    fits = [
        fd.fit(once, method),
        fd.fit(pd.concat([once] * 4), method, cluster=False, bound_repeats=False),
        fd.fit(pd.concat([once] * 4), method, cluster="prompt"),
    ]
    for name in ("arms", "evaluators"):
        tables = [getattr(fit, name).to_pandas() for fit in fits]
        single, naive_width, clustered = ((table.high - table.low).mean() for table in tables)
        assert naive_width < 0.65 * single
        assert clustered == pytest.approx(single, rel=0.2)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("note", AWKWARD)
def test_awkward_logs_give_finite_results_and_say_what_is_odd(note, method):
    fit = fd.fit(log_of(*AWKWARD[note]), method)
    assert note in repr(fit)
    assert fit.converged
    for table, middle in (
        (fit.arms.to_pandas(), "score"),
        (fit.evaluators.to_pandas(), "reliability"),
    ):
        assert np.isfinite(table[["low", middle, "high"]]).all(axis=None)
        assert ((table.low <= table[middle]) & (table[middle] <= table.high)).all()


def test_groups_are_ranked_apart_ties_share_a_rank_and_unseen_pairs_are_unknown():
    fit = fd.fit(log_of(*AWKWARD["2 groups"]), reliability=1)
    assert fit.arms.select(["arm", "rank", "group"]).to_pydict() == {
        "arm": ["v", "u", "x", "y"],
        "rank": [1, 2, 1, 2],
        "group": [1, 1, 2, 2],
    }
    assert np.isnan(fit.preferences[0, 2])
    assert fd.fit(log_of(*AWKWARD["Every vote is a tie"])).arms["rank"].to_pylist() == [1, 1, 1]
    chain = log_of("x y left a 3", "y z left a 3")
    assert np.isnan(fd.fit(chain, "pairwise").preferences[0, 2])
    assert fd.fit(chain).preferences[0, 2] > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_a_fit_that_stops_early_says_so(method):
    with pytest.warns(UserWarning, match="did not converge"):
        assert not fd.fit(crowd_log([0.9, 0.8, 0.2], 200), method, max_iterations=1).converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bt"}, "bradley-terry"),
        ({"trusted": ["anne"]}, "Did you mean 'ann'"),
        ({"trusted": "bo"}, "never picked a winner"),
        ({"cluster": "promt"}, "prompt"),
        ({"cluster": "prompt"}, "has one value"),
        ({"reliability": [1, 1, 1]}, "one number, or 2"),
        ({"prior_variance": 0}, "prior_variance"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fd.fit(log_of("x y left ann 3", "x y tie bo 2").assign(prompt=1), **options)


def test_the_command_prints_saves_and_keeps_names_as_text(cli, tmp_path):
    log_of("<b>$x_1& =1+1 left $a^ 5", "<b>$x_1& =1+1 right b 1").to_csv(tmp_path / "v.csv")
    command = ("fit", tmp_path / "v.csv", "--out", tmp_path / "out")
    status, out, _ = cli(*command, "--format", "json")
    assert status == 0
    assert json.loads(out)["arms"] == fd.fit(tmp_path / "v.csv").arms.to_pylist()
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text()
    assert "\n'=1+1," in (tmp_path / "out" / "arms.csv").read_text()
    assert "--overwrite" in cli(*command)[2]


@pytest.mark.compiled
def test_attackers_are_found_and_honest_evaluators_are_left_alone():
    found = check_fit.verdicts_on("mixed", 20, 30, 6000, 10)
    assert found["reliability covered"] > 0.9
    assert found["attackers found"] > 0.95
    assert found["honest flagged"] < 0.01


@pytest.mark.compiled
def test_on_the_public_crowd_log_it_predicts_better_than_plain_bradley_terry(public_data):
    losses = check_fit.held_out_losses(real_log("llmfao_crowd"), 0.2, 3)
    assert all(ours < plain for ours, plain in losses)
