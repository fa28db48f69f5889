"""Whether the leader depends on a column that the fit ignored."""

import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastduel as fd
from benchmarks.check_fit import CLEAN_LOGS, FAULTY_COLUMNS, SIX_ARMS, faulty_log, idle_alarms
from benchmarks.vote_logs import crowd_frame
from fastduel.fitting.result import model_of
from tests.helpers.paths import CASES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def depends_on(log, **options):
    return model_of(fd.fit(log, **options)).depends_on


def drift():
    return pd.read_csv(CASES / "drift.csv")


def time_outs():
    return pd.read_csv(CASES / "judge_error_tie.csv")


def assert_nothing_is_sure(fit):
    arms = fit.arms.to_pandas()
    assert (arms.rank_low < arms.rank_high).all()
    assert arms.chance_best.max() < 0.9
    assert "but not surely" in repr(fit).splitlines()[0]


@pytest.mark.parametrize("options", [{}, {"method": "pairwise"}, {"trusted": ["u0", "u1", "u2"]}])
def test_a_leader_that_got_worse_is_not_sure(options):
    with pytest.warns(UserWarning, match="depends on 'date'.*Lately.*leads; .* before, 'ash'"):
        fit = fd.fit(CASES / "drift.csv", **options)
    assert model_of(fit).depends_on == ("date",)
    assert_nothing_is_sure(fit)


def test_the_report_says_who_leads_lately_and_its_cure_works(tmp_path):
    fit, log = fd.fit(CASES / "drift.csv"), drift()
    fit.report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text().replace("&#x27;", "'")
    assert "on, 'birch' leads" in page.partition("<h2")[0]
    recent = fd.fit(log[log.date >= page.partition("rows before '")[2][:10]])
    assert recent.arms["arm"][0].as_py() == "birch"
    assert not model_of(recent).depends_on


@pytest.mark.parametrize(
    "written",
    [
        lambda when: when,
        lambda when: when.dt.tz_localize("UTC"),
        lambda when: when.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        lambda when: when.dt.strftime("%m/%d/%Y %I:%M %p"),
        lambda when: when.dt.strftime("%d/%m/%Y"),
        lambda when: when.dt.strftime("%d.%m.%y %H:%M"),
        lambda when: when.dt.strftime("%b %d, %Y"),
        lambda when: when.dt.strftime("%a %b %d %H:%M:%S PST %Y"),
        lambda when: when.dt.strftime("%Y-%m"),
        lambda when: (when - pd.Timestamp(0)).dt.total_seconds() + 0.25,
        lambda when: (when - pd.Timestamp(0)) // pd.Timedelta("1ms"),
        lambda when: when.astype(str).mask(when.index % 50 == 0),
        lambda when: when.astype(str).mask(when.index % 50 == 0, "unknown"),
    ],
)
def test_times_are_found_however_they_are_written_and_ordered(written):
    log = drift()
    when = pd.to_datetime(log.pop("date")) + pd.to_timedelta(log.index % 10 * 4000, "s")
    fit = fd.fit(log.assign(voted=written(when)).sample(frac=1, random_state=0))
    assert model_of(fit).depends_on == ("voted",)
    assert "on, 'birch' leads" in repr(fit)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "arrow", "two files"])
def test_times_that_never_repeat_are_read_from_every_kind_of_source(kind, tmp_path):
    log, path = drift(), tmp_path / "votes"
    log["date"] = pd.to_datetime(log.date) + pd.to_timedelta(log.index % 10 * 4000, "s")
    log["date"] = log.date.dt.tz_localize("Asia/Tokyo").mask(log.index == 5)
    wanted = re.search(r"Lately, in the (\d+) votes from '(.{10}).(.{8})", repr(fd.fit(log)))
    assert (log.date >= f"{wanted[2]} {wanted[3]}").sum() == int(wanted[1])
    source = path
    if kind == "csv":
        log.to_csv(path, index=False)
    elif kind == "jsonl":
        log.assign(date=log.date.astype(str)).to_json(path, orient="records", lines=True)
    elif kind == "parquet":
        log.to_parquet(path)
    else:
        source = pa.table(log) if kind == "arrow" else [log[:700], log[700:]]
    assert re.search(wanted.re, repr(fd.fit(source))).groups() == wanted.groups()


def test_small_numbers_are_times_only_by_their_name():
    log = drift().drop(columns="date")
    for name in ("week", "round", "time"):
        assert "Lately" in repr(fd.fit(log.assign(**{name: log.index // 7})))
    assert not depends_on(log.assign(response_time=log.index).sample(frac=1, random_state=0))


def test_time_outs_stored_as_ties_are_found():
    facts = r"'ash' leads where it is blank \(870 votes\); no arm leads where it is 'timeout'"
    with pytest.warns(UserWarning, match=f"depends on 'error'.*{facts}"):
        assert_nothing_is_sure(fd.fit(CASES / "judge_error_tie.csv"))


def test_the_cures_work_on_the_command_line(cli):
    path = CASES / "judge_error_tie.csv"
    warning = cli("fit", path)[1]
    for flag in ("--where", "--by"):
        cure = shlex.split(warning[warning.index(flag) :].partition(")")[0])
        status, output, _ = cli("fit", path, *cure)
        assert status == 0
        assert output.removeprefix("== Where 'error' is blank ==\n\n").startswith("'ash' leads. ")
        assert "depends on" not in output


def test_many_different_errors_count_as_filled_in():
    log = time_outs()
    said = repr(fd.fit(log.assign(error=log.error + " at " + log.index.astype(str))))
    assert "no arm leads where it is filled in (330 votes)" in said
    assert "where={'error': ''}" in said
    assert "by=" not in said


def test_counted_rows_are_tested_as_their_votes():
    log = time_outs().fillna("")
    assert depends_on(log.value_counts().reset_index()) == ("error",)


def test_a_column_that_has_a_role_is_not_tested():
    assert not depends_on(drift(), cluster="date")


@pytest.mark.parametrize(
    ("fault", "size"), [("worse lately", 1.5), ("names showing", 1), ("time-outs", 0.7)]
)
def test_a_fault_is_named_among_idle_columns(fault, size):
    fit = fd.fit(faulty_log(np.random.default_rng(0), fault, size, 9000))
    assert model_of(fit).depends_on == (FAULTY_COLUMNS[fault],)
    assert_nothing_is_sure(fit)


def test_a_change_among_the_other_arms_leaves_the_leader_sure():
    rng, swapped = np.random.default_rng(0), SIX_ARMS[[0, 1, 5, 4, 3, 2]]
    halves = [crowd_frame(rng, scores, np.ones(30), 200) for scores in (SIX_ARMS, swapped)]
    fit = fd.fit(pd.concat([half.assign(batch=at) for at, half in enumerate(halves)]))
    assert not model_of(fit).depends_on
    assert fit.arms["rank_high"][0].as_py() == 1


def test_a_newcomer_that_leads_is_no_change():
    early = crowd_frame(np.random.default_rng(1), SIX_ARMS + np.eye(6)[1] / 2, np.ones(30), 900)
    early = early[(early.left != "m0") & (early.right != "m0")]
    late = crowd_frame(np.random.default_rng(2), SIX_ARMS + np.eye(6)[0], np.ones(30), 200)
    assert not depends_on(pd.concat([early.assign(batch=1), late.assign(batch=2)]))


def test_a_judge_that_drifts_matters_only_while_the_trusted_leave_the_leader_open():
    judge = drift().assign(judge="gpt")
    steady = pd.concat([judge[:900]] * 2).assign(judge="staff", date=None)
    assert depends_on(pd.concat([judge, steady[:20]]), trusted=["staff"]) == ("date",)
    assert not depends_on(pd.concat([judge, steady]), trusted=["staff"])


def test_a_change_is_found_though_only_newcomers_saw_it():
    log = drift()
    log["judge"] = np.where(log.index < 900, log.index % 14, 100 + log.index % 6)
    assert depends_on(log) == ("date",)


def test_a_fall_is_found_though_those_who_saw_it_look_like_fans():
    rng, fallen = np.random.default_rng(0), 2 * SIX_ARMS - [3.6, 0, 0, 0, 0, 0]
    early = crowd_frame(rng, 2 * SIX_ARMS, np.ones(16), 300).assign(week=1)
    late = crowd_frame(rng, fallen, np.ones(3), 300).assign(week=2)
    log = pd.concat([early, late.assign(worker=late.worker + 100)])
    assert "on 'week', unless the latest evaluators" in repr(
        fd.fit(fd.read_votes(log, unique=False))
    )


def test_one_attacker_who_votes_last_is_no_change():
    log = crowd_frame(np.random.default_rng(0), SIX_ARMS, np.append(np.ones(19), 0), 200)
    assert not depends_on(log.assign(day=log.worker))


def test_a_copy_of_the_outcome_is_no_cause():
    log = crowd_frame(np.random.default_rng(0), SIX_ARMS, np.ones(30), 100, in_order=0.9)
    assert not depends_on(log.assign(clicked=log.winner.str.upper()))


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("name", CLEAN_LOGS)
def test_idle_columns_seldom_raise_an_alarm(name):
    assert idle_alarms(name, 60) <= 0.05
