"""Small synthetic logs, each of which stands for a way to get a ranking wrong."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from tests.helpers.logs import rows_of
from tests.helpers.paths import CASES


def tally(name, **options):
    """Count the votes for each arm over each other."""
    votes, found = fd.read_votes(CASES / name, **options), {}
    counts = np.ones(len(votes)) if votes.count is None else votes.count
    for first, second, share, count in zip(
        votes.first, votes.second, votes.outcome, counts, strict=True
    ):
        for winner, loser, part in ((first, second, share), (second, first, 1 - share)):
            key = f"{votes.arms[winner]}>{votes.arms[loser]}"
            found[key] = found.get(key, 0) + part * count
    return {key: count for key, count in found.items() if count}


COUNTED = {"p>q": 90, "q>p": 10, "q>r": 80, "r>q": 20}
CHAIN = {"p>q": 1, "q>r": 1}


@pytest.mark.parametrize(
    ("name", "options", "wanted"),
    [
        ("count.csv", {}, COUNTED),
        ("n_votes.csv", {}, COUNTED),
        ("win_columns.csv", {}, {"p>q": 92, "q>p": 12, "q>r": 81.5, "r>q": 21.5}),
        (
            "matrix_counts.csv",
            {},
            {"p>q": 70, "p>r": 80, "q>p": 30, "q>r": 60, "r>p": 20, "r>q": 40},
        ),
        ("matrix_unplayed.csv", {}, {"p>q": 7, "q>p": 3, "q>r": 6, "r>q": 4}),
        (
            "home_away.csv",
            {"first_wins": "H", "tie": "D"},
            {"Ash>Birch": 2, "Ash>Cedar": 1.5, "Birch>Cedar": 2, "Cedar>Ash": 0.5},
        ),
        (
            "two_part_arms.csv",
            {"first": ["type1", "level1"], "second": ["type2", "level2"]},
            dict.fromkeys(
                [
                    "blur / 1>blur / 4",
                    "noise / 1>blur / 4",
                    "blur / 1>noise / 4",
                    "noise / 1>noise / 4",
                ],
                1,
            ),
        ),
        ("swapped.csv", {"swapped": "swapped"}, {"p>q": 4}),
        ("no_header.csv", {"winner": 0, "loser": 1}, {"0>1": 1, "1>2": 1, "0>2": 1, "2>1": 1}),
        (
            "no_header.csv",
            {"winner": 0, "loser": 1, "header": True},
            {"1>2": 1, "0>2": 1, "2>1": 1},
        ),
        ("unanswered.csv", {"skip": "NA"}, {"p>q": 1, "p>r": 0.5, "r>p": 0.5}),
        ("skip.csv", {"skip": ["skip", ""]}, {"p>q": 1, "r>p": 1}),
        ("anonymous.csv", {"anonymous": "?"}, CHAIN | {"r>p": 1}),
        (
            "soft.csv",
            {"first_wins": 1},
            {"p>q": 0.9, "q>p": 0.1, "q>r": 0.75, "r>q": 0.25, "p>r": 0.5, "r>p": 0.5},
        ),
        ("nested.json", {"winner": "comparison.0.selected"}, {"p>q": 2, "q>p": 1}),
        ("graded.csv", {}, {"p>q": 2, "q>r": 2, "p>r": 0.5, "r>p": 0.5}),
        ("not_chosen.csv", {}, CHAIN | {"p>r": 1}),
        ("prefixed_columns.csv", {}, {"p>q": 2, "q>p": 1}),
        ("both_equal.csv", {}, {"p>q": 1, "q>r": 0.5, "r>q": 0.5, "r>p": 1}),
    ],
)
def test_the_votes_are_read_as_they_were_meant(name, options, wanted):
    assert tally(name, **options) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("two_part_arms.csv", "--first type1 --first level1 --second type2 --second level2"),
        ("unanswered.csv", "--skip NA"),
        ("skip.csv", "--skip skip"),
        ("anonymous.csv", "--anonymous anonymous"),
        ("soft.csv", "--first-wins 1"),
    ],
)
def test_the_cure_in_an_error_works_on_the_command_line(cli, name, cure):
    status, _, error = cli("fit", CASES / name)
    assert status != 0
    assert f"({cure})" in error
    assert cli("fit", CASES / name, *cure.split(), "--skip", "")[0] == 0


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("fixed_seat.csv", "position bias cannot be measured"),
        ("both_orders.csv", "same 'question_id' share errors"),
        ("always_first.csv", "always picks first"),
        ("criteria.csv", "by='criterion'"),
        ("swapped.csv", "swapped='swapped'"),
    ],
)
def test_the_fit_says_what_may_mislead(name, note):
    assert note in repr(fd.fit(CASES / name))


@pytest.mark.parametrize("name", ["colour_codes.csv", "nanoseconds.parquet"])
def test_an_unused_column_does_not_stop_the_fit(name):
    assert fd.fit(CASES / name).arms["arm"][0].as_py() == "ash"


def test_a_fan_is_flagged_and_changes_nothing():
    with pytest.warns(UserWarning, match="'fan' voted for 'q' in 100% of 200"):
        before, after = fd.fit(CASES / "fan_base.csv"), fd.fit(CASES / "fan.csv")
    assert_allclose(after.arms["score"], before.arms["score"], atol=0.02)
    assert after.evaluators["verdict"].to_pylist() == ["fan"] + ["reliable"] * 10
    assert_allclose(
        after.evaluators["reliability"][1:], before.evaluators["reliability"], atol=0.01
    )
    assert "counts every vote alike, puts 'q' first" in repr(after)
    for options in ({"bound_repeats": False}, {"reliability": 1}, {"trusted": "fan"}):
        assert fd.fit(CASES / "fan.csv", position=False, **options).difference("q", "p")[0] > 0


def test_one_vote_on_a_new_arm_leaves_the_others_alone():
    before, after = (rows_of(fd.fit(CASES / f"newcomer{end}.csv").arms) for end in ("_base", ""))
    assert len(before) == 4
    for arm, row in before.items():
        for end in ("low", "high"):
            assert after[arm][end] == pytest.approx(row[end], abs=0.004)
    assert (after["new"]["rank_low"], after["new"]["rank_high"]) == (1, 5)


def test_a_fixed_seat_cannot_be_told_from_merit():
    assert fd.fit(CASES / "fixed_seat.csv").evaluators["position_bias"].to_pylist() == [None]
    with pytest.warns(UserWarning, match="cannot separate position bias"):
        fit = fd.fit(CASES / "fixed_seat.csv", position=True)
    assert fit.effects["effect"].to_pylist() == [None]
    assert fit.difference("base", "m1")[1] < 0


def test_each_criterion_is_ranked_apart(cli, tmp_path):
    fits = fd.fit(CASES / "criteria.csv", by="criterion", anchor=0, trusted=[1])
    assert sorted(fit.arms["arm"].to_pylist() for fit in fits.values()) == [
        list("pqr"),
        list("rqp"),
    ]
    command = "fit", CASES / "criteria.csv", "--by", "criterion"
    assert json.loads(cli(*command, "--format", "json", "--out", tmp_path)[1]).keys() == fits.keys()
    assert len(list(tmp_path.glob("*/report.html"))) == 2
    assert "--overwrite" in cli(*command, "--out", tmp_path)[2]
    assert len(cli(*command, "--format", "csv")[1].splitlines()) == 7


def test_matrices_with_a_blank_half_or_symmetric_counts():
    matrix = fd.read_matrix(CASES / "matrix_upper.csv")
    assert_allclose(matrix, [[0.5, 0.6, 0.7], [0.4, 0.5, 0.6], [0.3, 0.4, 0.5]])
    assert "lower half" in matrix.notes[0]
    with pytest.warns(UserWarning, match="symmetric"):
        fd.read_matrix(CASES / "matrix_games_played.csv", counts=True)
