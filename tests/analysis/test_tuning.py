"""What `tune` says of an idle option or a short grid, and how points share one value."""

import warnings

import numpy as np
import pytest

import fastduel as fd
from tests.helpers.problems import LADDER


def swept(folder, policies, **options):
    spec = {"policies": policies, "horizon": 60, "replicates": 4, "checkpoints": 1}
    return fd.sweep(spec | {"problem": LADDER, "options": options}, folder)


def register_fixed():
    """It plays one arm, which is the best one if `place` is `best`, and never reads `mood`."""

    def start(arms, evaluators, place=0, best=2, mood=1.0):
        return np.array([max(arms - 1 - abs(place - best), 0)])

    @fd.plugin.rule("fixed", start=start)
    def select(estimates, state, evaluator, t, rng):
        return state[0], state[0]


@pytest.mark.parametrize(
    ("policy", "option", "values"),
    [
        ("rmed1", "alpha", [0.1, 1, 10]),
        ("dts", "weighting", ["equal", "counts"]),
        ("bs-k-pooled", "alpha_rule", ["adaptive", "fixed"]),
        ("sparring:estimator=unknown", "gamma", [1, 50]),
        ("dts", "skip", [True, False]),
        ("fixed", "mood", [1.0, 2.0]),
    ],
)
def test_no_winner_is_named_for_an_option_that_changes_nothing(policy, option, values, tmp_path):
    register_fixed()
    results = swept(tmp_path, [policy], **{option: values})
    with pytest.warns(UserWarning, match=f"{option} makes no difference") as caught:
        (row,) = results.tune(option).to_pylist()
    assert len(caught) == 1
    assert row[option] is None and row["cumulative_average_regret"] > 0


@pytest.mark.filterwarnings("ignore:The best alpha")
def test_only_the_policy_and_the_option_that_are_idle_lose_their_winner(tmp_path):
    results = swept(tmp_path, ["ucb", "rmed1"], alpha=[0.01, 10], weighting=["equal", "counts"])
    with pytest.warns(UserWarning, match="makes no difference") as caught:
        ucb, rmed1 = results.tune().to_pylist()
        tuned = results.tuned()
    assert ucb["alpha"] is not None
    assert rmed1["alpha"] is ucb["weighting"] is None
    assert "alpha makes no difference to the cumulative_average_regret of 'rmed1'," in repr(tuned)
    assert all(warning.filename == __file__ for warning in caught)


@pytest.mark.parametrize(
    ("places", "best", "message"),
    [
        ([2, 3, 4], 2, "is 2, the smallest .* add smaller"),
        ([1, -1, 0], 1, "is 1, the largest .* add larger"),
        ([1, 2, 3], 2, None),
        ([3, 1, 0], 3, None),  # it ties with an inner value
    ],
)
def test_a_best_value_at_the_edge_is_pointed_out(places, best, message, tmp_path):
    register_fixed()
    results = swept(tmp_path, ["fixed"], place=places)
    with pytest.warns(match=message) if message else warnings.catch_warnings(action="error"):
        assert results.tune()["place"].to_pylist() == [best]


def test_the_end_of_an_options_range_is_no_edge(tmp_path):
    results = swept(tmp_path, ["ucb:alpha=0.01"], explore=[0, 1])
    with warnings.catch_warnings(action="error"):
        assert results.tune()["explore"].to_pylist() == [0]


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    spec = {"policies": ["ucb"], "horizon": 40, "replicates": 4, "checkpoints": 1}
    spec |= {"problem": {"arms": [3, 4, 6], "evaluators": [2, 3]}}
    spec |= {"options": {"explore": [0.4, 0.5, 0.6]}}
    return fd.sweep(spec, tmp_path_factory.mktemp("grid"))


@pytest.mark.filterwarnings("ignore:The best explore")
@pytest.mark.parametrize(("across", "shared"), [(True, (0, 1)), ("arms", (0,)), (False, ())])
def test_points_share_the_value_with_the_best_mean_on_the_first_replicates(grid, across, shared):
    curves = grid.curves.sort_by([(name, "ascending") for name in (*grid.axes, "replicate")])
    regrets = curves["cumulative_average_regret"].to_numpy().reshape(3, 2, 3, 4)
    trial = regrets[..., :2].mean(axis=(*shared, 3), keepdims=True)[..., 0]
    best = np.broadcast_to(trial.argmin(axis=2), (3, 2))
    scores = np.take_along_axis(regrets[..., 2:].mean(axis=3), best[..., None], 2).ravel()
    table = grid.tune(across=across)
    assert table["explore"].to_pylist() == [grid.axes["explore"][place] for place in best.ravel()]
    assert across or len(set(best.ravel())) > 1  # or sharing a value would change nothing
    tuned = grid.tuned(across=across)
    for found in (table, tuned.summary()):
        np.testing.assert_allclose(found["cumulative_average_regret"], scores)
    assert ("One value serves across arms" in repr(tuned)) == bool(across)


def test_a_shared_value_must_have_run_at_every_point(grid):
    uneven = fd.join(grid.filter(arms=3), grid.filter(arms=4, explore=[0.4, 0.5]))
    with pytest.raises(fd.InputError, match=r"explore=0\.6 at only 2 of 4 points"):
        uneven.tune(across=True)
    with pytest.raises(fd.InputError, match=r"across.*Choose from: arms, evaluators"):
        grid.tune(across="explore")
