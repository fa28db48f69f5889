"""`fit.plan()`: what it says, and whether buying its votes settles the question."""

import json

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from fastduel.fitting import planning
from fastduel.fitting.buying import Buyer
from fastduel.fitting.result import model_of


def rows_on(pairs, scores, rng, judge="ann", w=1.0):
    return [
        {"judge": judge, "first": a, "second": b, "winner": a if won else b}
        for pair in pairs
        for a, b in [pair[:: rng.choice([1, -1])]]
        for won in [rng.random() < (1 + w * np.tanh((scores[a] - scores[b]) / 2)) / 2]
    ]


def exact_rows(judge="ann", **wins):
    """`ab=(3, 1)` is three wins of a over b, and one loss."""
    return [
        {"judge": judge, "first": pair[n % 2], "second": pair[1 - n % 2], "winner": winner}
        for pair, counts in wins.items()
        for winner, count in zip(pair, counts, strict=True)
        for n in range(count)
    ]


def fit_of(rows, **options):
    return fd.fit(pa.Table.from_pylist(rows), **options)


CLOSE = exact_rows(ab=(22, 20), ac=(40, 5), bc=(40, 5))


def test_a_clear_winner_is_decided():
    plan = fit_of(exact_rows(ab=(70, 30), ac=(80, 20), bc=(60, 40))).plan()
    assert (plan.verdict, plan.leader, plan.votes, len(plan.pairs)) == ("decided", "a", 0, 0)
    assert repr(plan) == "The winner is decided: 'a'. Buy no more votes."


@pytest.mark.compiled
def test_equal_leaders_are_a_draw_only_at_a_wide_enough_epsilon(monkeypatch):
    fit = fit_of(exact_rows(ab=(1010, 1000), ac=(80, 20), bc=(80, 20)))
    plan = fit.plan()
    assert (plan.verdict, plan.votes) == ("draw", 0) and "between 'a' and 'b'" in repr(plan)
    assert fit.plan(epsilon=0.01).votes > 1000
    monkeypatch.setattr(planning, "MOST_VOTES", 5000)
    assert "to over 5,000" in repr(fit.plan(epsilon=0))


def test_a_lead_that_the_fit_does_not_call_sure_is_decided_with_that_said():
    fit = fit_of(exact_rows(xy=(119, 91)))
    plan = fit.plan(delta=0.04)
    assert "not surely" in repr(fit) and plan.verdict == "decided"
    assert "may have an equal, but it is at least 96% sure that no arm beats 'x'" in repr(plan)


def test_each_part_is_named_above_its_fit_and_plan(cli, tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("winner,loser,n,lang\na,b,90,\nb,a,10,\na,b,10,de\nb,a,90,de\n")
    blank, german = cli("fit", path, "--by", "lang", "--plan")[1].split("== Where 'lang' is ")[1:]
    assert blank.startswith("blank") and "decided: 'a'" in blank
    assert german.startswith("'de'") and "decided: 'b'" in german


def test_it_buys_the_pair_that_is_in_doubt():
    plan = fit_of(CLOSE).plan()
    first, *rest = plan.pairs.to_pylist()
    assert plan.verdict == "buy" and 20 <= plan.low <= plan.votes <= plan.high
    assert (first["first"], first["second"]) == ("a", "b")
    assert first["votes"] > 10 * sum(row["votes"] for row in rest)
    assert sum(plan.pairs["votes"].to_pylist()) <= plan.low


@pytest.mark.compiled
def test_the_search_needs_what_the_plain_sequential_test_of_two_arms_does():
    gap, variance, w, margin, rng = 0.1, 0.09, 0.8, 0.1, np.random.default_rng(0)
    plain = []
    for truth in rng.normal(gap, np.sqrt(variance), 1000):
        votes = np.arange(1, 5001)
        leads = np.cumsum(rng.random(5000) < (1 + w * np.tanh(truth / 2)) / 2) * 2 - votes
        precision = 1 / variance + votes * w**2 / 4
        mean = (gap / variance + leads * w / 2) / precision
        plain.append(1 + np.argmax((abs(mean) + margin) * np.sqrt(precision) > 1.645))
    buyer = Buyer(np.array([gap, 0]), np.eye(2) * variance / 2, w, margin / 4, 0.05)
    found = [votes for votes, _ in buyer.searches(1000, 10**6)]
    assert_allclose(*(np.quantile(one, [0.25, 0.5, 0.9]) for one in (found, plain)), rtol=0.25)


@pytest.mark.compiled
def test_following_the_plan_ends_at_a_good_arm_within_its_range():
    scores, within, wrong = {"a": 0.5, "b": 0.2, "c": 0.0, "d": -1.0}, 0, 0
    everyone = [(a, b) for a in scores for b in scores if a < b]
    for rng in map(np.random.default_rng, range(12)):
        rows = rows_on(everyone * 15, scores, rng)
        first = plan = fit_of(rows).plan()
        while plan.votes:
            pairs = [
                (a, b)
                for a, b, n in zip(*plan.pairs.to_pydict().values(), strict=True)
                for _ in range(n)
            ]
            rows += rows_on(pairs, scores, rng)
            plan = fit_of(rows).plan()
        within += first.low <= len(rows) - 90 <= first.high
        wrong += plan.leader != "a"
    assert within >= 8 and wrong <= 2


@pytest.mark.compiled
def test_a_careless_crowd_needs_more_votes():
    model = model_of(fit_of(CLOSE))
    careless = model._replace(outlook=model.outlook._replace(worth=model.outlook.worth / 4))
    sharp, dull = (planning.make_plan(one, 0.05, 0.05).votes for one in (model, careless))
    assert 2.5 < dull / sharp < 6
    assert model_of(fit_of(CLOSE, reliability=0.75)).outlook.worth == pytest.approx(0.25)


def test_it_says_whose_votes_are_needed():
    rows = CLOSE + exact_rows("gpt", ab=(100, 300), ac=(300, 100), bc=(350, 50))
    plan = fit_of(rows, trusted="ann").plan()
    assert plan.evaluators == ("ann",) and "must come from 'ann'" in repr(plan)


def test_groups_that_never_met_are_sent_against_each_other():
    plan = fit_of(exact_rows(ab=(90, 10), cd=(90, 10))).plan()
    assert set(plan.pairs.to_pylist()[0].values()) >= {"a", "c"}


@pytest.mark.filterwarnings("ignore:The ranking may be")
def test_more_votes_are_not_the_cure_for_a_split_crowd_or_a_column():
    wins = {"ab": (80, 20), "ac": (95, 5), "bc": (80, 20)}
    against = {pair: counts[::-1] for pair, counts in wins.items()}
    split = fit_of(exact_rows(**wins) + exact_rows("bo", **against)).plan()
    assert (split.verdict, split.votes) == ("unclear", None) and "trusted" in repr(split)
    model = model_of(fit_of(exact_rows(**wins)))._replace(depends_on=("date",))
    assert "depends on 'date'" in repr(planning.make_plan(model, 0.05, 0.05))


def test_there_is_no_plan_where_an_arm_beats_the_leader_and_all_others():
    rows = exact_rows(ab=(70, 130), ac=(190, 10), ad=(190, 10), bc=(115, 85), bd=(115, 85))
    with pytest.warns(UserWarning, match="does not fit"):
        plan = fit_of(rows).plan()
    assert plan.verdict == "unclear" and "two leaders" in repr(plan)
    leaders = {"first": ["a", "b"], "second": ["a", "b"]}
    votes = fd.read_votes(pa.Table.from_pylist(rows), where=leaders, first_wins="name")
    assert "decided: 'b'" in repr(fd.fit(votes).plan())


def test_there_is_no_plan_until_the_user_says_whether_second_votes_are_corrections():
    rows = [row | {"battle_id": n} for n, row in enumerate(exact_rows(xy=(160, 40)))]
    table = pa.Table.from_pylist(rows + [row | {"winner": "y"} for row in rows[:30]])
    with pytest.warns(UserWarning, match="votes again"):
        fit = fd.fit(table)
    assert fit.plan().verdict == "unclear" and "votes again" in repr(fit).split("\n\n")[0]
    for unique in (False, ["judge", "battle_id"]):
        assert fd.fit(fd.read_votes(table, unique=unique)).plan().verdict == "decided"


def test_it_names_the_column_whose_values_should_be_new():
    rows = [row | {"question": n % 12} for n, row in enumerate(CLOSE)]
    assert "same 'question'" in repr(fit_of(rows, cluster="question").plan())


def test_too_many_contenders_are_refused_at_once(monkeypatch):
    monkeypatch.setattr(planning, "MOST_CONTENDERS", 1)
    assert "2 arms may be the best" in repr(fit_of(CLOSE).plan())


def test_bad_input_names_the_cure(tmp_path):
    fit = fit_of(CLOSE)
    for call, message in (
        (lambda: fit.plan(epsilon=5), "epsilon"),
        (lambda: fit.plan(delta=0), "delta"),
        (lambda: fit.report(tmp_path / "x.html", plan=True), "fit.plan"),
        (fit_of(CLOSE, method="pairwise").plan, "leave out method"),
    ):
        with pytest.raises(fd.InputError, match=message):
            call()


def test_the_command_and_the_report_show_the_plan_and_keep_names_as_text(cli, tmp_path):
    names = {"a": "<b>x", "b": "=1+1", "c": "c", "ann": "ann"}
    path, out = tmp_path / "votes.jsonl", tmp_path / "out"
    path.write_text("\n".join(json.dumps({k: names[v] for k, v in row.items()}) for row in CLOSE))
    status, text, _ = cli("fit", path, "--plan", "--out", out)
    report = (out / "report.html").read_text()
    assert status == 0 and "more votes are needed" in text and "What to buy next" in report
    assert "<b>x" not in report and ",=1+1" not in (out / "pairs.csv").read_text()
    assert json.loads(cli("fit", path, "--plan", "--format", "json")[1])["plan"]["verdict"] == "buy"
    assert cli("fit", path, "--plan", "--format", "csv")[1].startswith("first,second,votes")
    assert "Buy no more" in cli("fit", path, "--epsilon", 0.4)[1]
    assert "leave out method" in cli("fit", "absent.csv", "--plan", "--method", "pairwise")[2]
