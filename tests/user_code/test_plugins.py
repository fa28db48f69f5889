import importlib
import re
import sys
import warnings

import numpy as np
import pytest

import fastduel as fd
from fastduel import plugin
from fastduel.engine import executor
from fastduel.kernels.jit import JIT_ENABLED
from fastduel.policies import catalogue
from fastduel.storage.policy_records import policy_from_record, record_of
from fastduel.user_code.source import following_edits
from tests.helpers.paths import ROOT
from tests.helpers.sweeps import rows

SMALL = fd.BradleyTerry(4, 3)
PAGE = (ROOT / "docs" / "plugins.md").read_text()
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def examples(tmp_path):
    (tmp_path / "king.py").write_text(EXAMPLES)
    return tmp_path / "king.py"


def test_the_docs_rule_runs_from_the_command_line_and_is_not_stored(cli, examples, tmp_path):
    horizon = 2000 if JIT_ENABLED else 150
    command = ["run", "--policy", "king:boldness=0.5", "--policy", "uniform", "--arms", 4]
    command += ["--horizon", horizon, "--replicates", 8, "--out", tmp_path / "out"]
    assert cli(*command)[0] == 2
    assert cli(*command, "--plugin", examples)[0] == 0
    del catalogue.POLICIES["king"]
    results = fd.load(tmp_path / "out")
    king, uniform = results.summary()["cumulative_average_regret"].to_pylist()
    assert king < 0.7 * uniform
    assert len(results.settings["policies"][0]["source_hash"]) == 64
    assert sorted(path.name for path in tmp_path.iterdir()) == ["king.py", "out"]


def test_a_users_estimator_that_forgets_nothing_is_the_pooled_one(examples):
    plugin.load(examples)
    ours = fd.trace(SMALL, "ucb", 150, replicate=1)
    assert fd.trace(SMALL, "ucb:estimator=forgetful,keep=1", 150, replicate=1).equals(ours)


def test_the_hash_follows_the_source(examples):
    hashes = []
    for text in (EXAMPLES, EXAMPLES, EXAMPLES.replace("hope > most", "hope >= most")):
        examples.write_text(text)
        plugin.load(examples)
        hashes.append(fd.Policy("king").settings()["source_hash"])
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_python_class_meets_the_same_arrivals_and_follows_the_seed(examples):
    plugin.load(examples)
    rounds = fd.trace(SMALL, "stay", 60, replicate=1)
    assert rounds["evaluator"].equals(fd.trace(SMALL, "ucb", 60, replicate=1)["evaluator"])
    results = fd.simulate(SMALL, ["stay", "ucb"], 60, 2, checkpoints=1)
    gaps = results.instance(1).gaps()[[rounds["first"].to_numpy(), rounds["second"].to_numpy()]]
    assert results.curves["cumulative_weak_regret"][1].as_py() == pytest.approx(gaps.min(0).sum())


def test_a_rule_may_allocate_hear_votes_and_recommend_and_starts_afresh_each_run():
    def observe(estimates, state, evaluator, first, second, outcome):
        state[first if outcome else second] += plugin.reliability(estimates, evaluator)

    def recommend(estimates, state, merit):
        merit[state.argmin()] = 1

    @plugin.rule("tally", start=lambda k, m: np.zeros(k), observe=observe, recommend=recommend)
    def select(estimates, state, evaluator, t, rng):
        order = np.argsort(state + np.arange(estimates.arms) * 1e-3)
        return order[-1], order[0]

    sure = fd.Instance(np.triu(np.ones((3, 3)), 1), 1.0)
    curves = fd.simulate(sure, "tally", 20, 2, checkpoints=[1], n_jobs=1).curves.to_pydict()
    assert curves["cumulative_average_regret"] == [0.5, 5.25] * 2
    assert curves["recommended_is_best"] == [0] * 4


def test_mistakes_at_run_time_raise_and_leave_the_agent_usable():
    @plugin.rule("wild")
    def select(estimates, state, evaluator, t, rng):
        if evaluator == 2:
            return int(plugin.preference(estimates, 0, 99)), 1
        return 0, 1 + 6 * evaluator

    with pytest.raises(ValueError, match=r"'wild' chose the arms 0 and 7.*0 to 3"):
        fd.simulate(fd.BradleyTerry(4, 2), "wild", 50, 1)
    with pytest.raises(ValueError, match="'wild' raised IndexError"):
        fd.simulate(fd.BradleyTerry(4, 3, arrivals="sequence(2)"), "wild", 50, 1)
    agent = fd.Agent("wild", 4, 2)
    with pytest.raises(ValueError, match="0 and 7"):
        agent.select(1)
    assert (agent.round, sorted(agent.select(0))) == (1, [0, 1])


def test_a_class_that_returns_a_bad_arm_is_refused():
    class Negative:
        def __init__(self, arms, evaluators, rng):
            self.observe = print

        def select(self, evaluator):
            return -1, 0

        observe = select

    with pytest.raises(ValueError, match="Negative chose the arms -1 and 0"):
        fd.simulate(SMALL, Negative, 5, 1)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "return missing(t), 0",
            r"line 5 .*\n +return missing\(t\), 0\n.*'missing' is not defined",
        ),
        ("return plugin.radius(estimates, 0, 1), 0", "line 5 "),
        ("return t / 2, 0", "must return two integers"),
        ("return (", "line 5: SyntaxError"),
    ],
)
def test_a_rule_that_does_not_compile_gets_a_short_message(cli, tmp_path, body, message):
    header = "from fastduel import plugin\n@plugin.rule('bad')\n"
    source = f"{header}def select(estimates, state, evaluator, t, rng):\n    t += 1\n    {body}\n"
    (tmp_path / "bad.py").write_text(source)
    status, _, err = cli("run", "--plugin", tmp_path / "bad.py", "--policy", "bad")
    assert status == 2
    assert re.search(message, err), err
    assert len(err.splitlines()) <= 4


def test_bad_registrations_are_refused():
    with pytest.raises(ValueError, match="built-in column 'round'"):
        plugin.metric("round")
    with pytest.raises(ValueError, match=r"function of \(estimates, state, evaluator, t, rng\)"):
        plugin.rule("short")(lambda estimates: (0, 1))
    plugin.rule("listed", start=lambda k, m: [0])(lambda e, s, m, t, r: (0, 1))
    with pytest.raises(ValueError, match="start must return a NumPy array"):
        fd.simulate(SMALL, "listed", 5, 1)


def test_the_hash_of_a_class_covers_its_bases_and_constants_but_not_its_files_name(tmp_path):
    source = """
from fastduel import plugin
PAIR = [0, 1]
class Base:
    def __init__(self, arms, evaluators, rng): pass
    @staticmethod
    def select(evaluator): return PAIR
@plugin.policy_class("child")
class Child(Base):
    def observe(self, *vote): pass
"""
    texts = (source, source, source.replace("[0, 1]", "[1, 1]"), source.replace("n PAIR", "n 0, 0"))
    hashes = []
    for number, text in enumerate(texts):
        (tmp_path / f"v{number}.py").write_text(text)
        plugin.load(tmp_path / f"v{number}.py")
        hashes.append(fd.Policy("child").settings()["source_hash"])
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3


HELPED = """
from fastduel import plugin
{imports}
@plugin.policy_class("helped")
class Helped:
    def __init__(self, arms, evaluators, rng): pass
    def observe(self, *vote): pass
    def select(self, evaluator):
        {call}
def further_down(): return {name}.arm()
"""
HELPER = """
import functools, types, numpy
ARM = {arm}
def arm(): return ARM
def by_default(value=ARM): return value
class Chooser:
    def __init__(self): self.arm = ARM
    lazy = functools.cached_property(lambda self: {arm})
settings, pick = types.SimpleNamespace(arm=ARM), [0, numpy.argmin, numpy.argmax][ARM]
chooser, bound, cached = Chooser(), functools.partial(max, ARM), functools.cache(arm)
"""


@pytest.mark.parametrize(
    ("imports", "call"),
    [
        ("from {name} import arm", "return arm(), 0"),
        ("import {name}", "return {name}.arm(), 0"),
        ("import {name}", "return {name}.ARM, 0"),
        ("import {name}", "return further_down(), 0"),
        ("", "from {name} import arm; return arm(), 0"),
        ("from {name} import by_default", "return by_default(), 0"),
        ("from {name} import chooser", "return chooser.arm, 0"),
        ("from {name} import bound", "return bound(0), 0"),
        ("from {name} import cached", "return cached(), 0"),
        ("import {name}; held = [{name}]", "return getattr(held[0], 'arm')(), 0"),
        ("from {name} import chooser", "return chooser.lazy, 0"),
        ("from {name} import settings", "return settings.arm, 0"),
        ("from {name} import pick", "return int(pick([5, 0, 9])), 0"),
        ("import folder.{name}", "return folder.{name}.arm(), 0"),
        ("", "from folder import {name}; return {name}.arm(), 0"),
    ],
)
def test_the_hash_covers_helpers_in_other_files(tmp_path, monkeypatch, imports, call):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = HELPED.replace("{imports}", imports).replace("{call}", call).format(name="sibling")
    (tmp_path / "helped.py").write_text(source)
    hashes = []
    for arm in (1, 1, 2):
        for folder in (tmp_path, tmp_path / "folder"):
            folder.mkdir(exist_ok=True)
            (folder / "sibling.py").write_text(HELPER.format(arm=arm))
        importlib.invalidate_caches()
        plugin.load(tmp_path / "helped.py")
        assert fd.trace(SMALL, "helped", 1)["first"][0].as_py() == arm
        hashes.append(fd.Policy("helped").settings()["source_hash"])
        for name in ("sibling", "folder", "folder.sibling"):
            sys.modules.pop(name, None)
    assert hashes[0] == hashes[1] != hashes[2]


def test_code_that_was_edited_after_its_import_does_not_get_the_new_codes_hash(tmp_path):
    def hash_of(loaded, on_disk):
        (file := tmp_path / "helper.py").write_text(f"def arm():\n    return {on_disk}\n")
        names = {"__name__": "__main__"}
        exec(compile(f"def arm():\n    return {loaded}\n", str(file), "exec"), names)
        return following_edits(lambda source: source.full, names["arm"])()

    assert hash_of(1, 22) != hash_of(22, 22)


def test_a_class_that_logs_its_calls_keeps_its_hash():
    calls = []

    @plugin.policy_class("logger")
    class Logger:
        count = 0

        def __init__(self, arms, evaluators, rng):
            calls.append(arms)
            Logger.count += 1

        def select(self, evaluator):
            return 0, 0

        observe = select

    before = fd.simulate(SMALL, "logger", 2, 1).settings["policies"][0]["source_hash"]
    assert (calls, fd.Policy("logger").settings()["source_hash"]) == ([4], before)


def test_a_users_name_wins_over_a_built_in_one():
    plugin.rule("dts")(lambda estimates, state, evaluator, t, rng: (2, 2))
    assert fd.trace(SMALL, "dts", 3)["first"].to_pylist() == [2, 2, 2]


def test_a_users_estimator_wins_where_it_is_named_and_leaves_built_in_policies_alone():
    before = fd.trace(SMALL, "ucb", 40)
    plugin.estimator("pooled")(lambda estimates, state, evaluator, first, second, outcome: None)
    assert fd.trace(SMALL, "ucb", 40).equals(before)
    assert not fd.trace(SMALL, "ucb:estimator=pooled", 40).equals(before)
    for policy in map(fd.Policy, ("ucb", "ucb:estimator=pooled")):
        assert policy_from_record(record_of(policy)).settings() == policy.settings()


def test_a_users_option_called_ask_is_not_the_built_in_one():
    plugin.rule("mine", estimator="scores", start=lambda k, m, ask="loudly": 0)(
        lambda e, s, m, t, r: (0, 1)
    )
    policy = fd.Policy("mine:estimator.ask=best")
    assert (policy.options["ask"], policy.way_to_ask) == ("loudly", "best")
    assert (policy.is_ask("ask"), policy.is_ask("estimator.ask")) == (False, True)


def test_a_rule_reads_raw_counts_whatever_its_estimator():
    def counts(estimates, state):
        by_one = plugin.wins_by(estimates, 1, 0, 1) + 100 * plugin.votes_by(estimates, 1, 0, 1)
        return by_one + 1e4 * plugin.raw_wins(estimates, 1, 0)

    plugin.rule("raw", records={"counts": counts})(lambda e, s, m, t, r: (0, 1))
    problem = fd.BradleyTerry(2, 2, tie_rate=0.3)
    rounds = fd.trace(problem, "raw:estimator=known", 30, replicate=1).to_pandas()
    own = rounds.outcome[rounds.evaluator == 1]
    found = (
        fd.simulate(problem, "raw:estimator=known", 30, 2, n_jobs=1).curves["counts"][-1].as_py()
    )
    assert found == own.sum() + 100 * len(own) + 1e4 * (1 - rounds.outcome).sum()


def test_options_may_share_the_estimators_names_and_need_not_stay_whole(tmp_path):
    def start(arms, evaluators, horizon, alpha=1):
        return alpha, horizon

    def seen(estimates, state):
        return state[0] + state[1] + 1000 * plugin.radius(estimates, 0, 1, 3) ** 2 / np.log(3)

    plugin.rule("clash", start=start, records={"seen": seen})(lambda e, s, m, t, r: (0, 1))
    spec = {"policies": ["clash"], "horizon": 10, "replicates": 1}
    options = {"alpha": [1, 0.5], "estimator": {"alpha": [1, 2]}}
    summary = fd.sweep(spec | {"options": options}, tmp_path).summary()
    assert summary["alpha"].to_pylist() == [1, 1, 0.5, 0.5]
    assert summary["seen"].to_pylist() == pytest.approx([111, 211, 110.5, 210.5])
    assert fd.Policy("ucb:estimator.alpha=2").options["alpha"] == 2
    with pytest.raises(ValueError, match="clash:horizon=10000"):
        fd.Agent("clash", 2)
    assert sorted(fd.Agent("clash:horizon=50", 2).select("ann")) == [0, 1]


def test_numpys_global_generator_gets_a_warning():
    with pytest.warns(UserWarning, match="'wild' uses np.random"):
        plugin.rule("wild")(lambda e, s, m, t, r: (0, np.random.randint(2)))
    with warnings.catch_warnings(action="error"):
        plugin.problem("tame")(lambda rng: np.random.default_rng(rng.integers(9)).random())


def test_redo_replaces_one_policy_once_its_new_results_are_whole(examples, tmp_path, monkeypatch):
    spec = {"policies": ["ucb", "stay"], "horizon": 9, "replicates": 2, "problem": {"arms": [3, 4]}}
    plugin.load(examples)
    before = rows(fd.sweep(spec, tmp_path / "out"))
    examples.write_text(EXAMPLES.replace("first if outcome else second", "second"))
    plugin.load(examples)
    with pytest.raises(ValueError, match="--redo stay"):
        fd.sweep(spec, tmp_path / "out")
    with pytest.raises(ValueError, match="would keep its old results"):
        fd.sweep(spec | {"problem": {"arms": [3]}}, tmp_path / "out", redo="stay")
    done, compute = [], executor.compute

    def failing_once(task, supervisor):
        done.append(task.job.policy.label)
        if len(done) == 2:
            raise KeyboardInterrupt
        return compute(task, supervisor)

    monkeypatch.setattr(executor, "compute", failing_once)
    with pytest.raises(KeyboardInterrupt):
        fd.sweep(spec, tmp_path / "out", redo="stay")
    assert rows(fd.load(tmp_path / "out")) == before
    after = rows(fd.sweep(spec, tmp_path / "out", redo="stay"))
    assert done == ["stay"] * 4
    assert before != after == rows(fd.sweep(spec, tmp_path / "fresh"))
    assert rows(fd.sweep(spec, tmp_path / "out")) == after


def test_a_users_option_keeps_its_axis_from_a_built_in_one(tmp_path):
    plugin.rule("mine", start=lambda k, m, prior=1: prior)(lambda e, s, m, t, r: (0, 1))
    spec = {"policies": ["mine", "dts-b"], "horizon": 3, "replicates": 1}
    with pytest.warns(UserWarning, match="does not reach policy 'dts-b'"):
        results = fd.sweep(spec | {"options": {"prior": [2, 3]}}, tmp_path)
    assert [one["policy"]["options"]["prior"] for one in results.settings["series"]] == [2, 3, None]


@pytest.mark.compiled
def test_an_edit_compiles_no_loop_and_takes_effect(caplog):
    def played_after_editing(rival):
        plugin.rule("edited")(lambda estimates, state, evaluator, t, rng: (0, rival))
        return set(fd.trace(fd.BradleyTerry(4), "edited", 5)["second"].to_pylist())

    assert played_after_editing(1) == {1}
    caplog.clear()
    with caplog.at_level("INFO", "fastduel.compile"):
        assert played_after_editing(2) == {2}
    assert not caplog.records
