"""Whatever is written down reads back the same."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastduel as fd
from fastduel.policies.catalogue import BUILT_IN
from fastduel.problems.settings import SETTINGS
from fastduel.problems.stored import decode_problem, encode_problem
from fastduel.storage.keys import axis_value
from fastduel.storage.policy_records import policy_from_record, record_of
from tests.helpers.sweeps import rows

quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)
shares = st.floats(0, 1)
OPTIONS = {
    "alpha": st.floats(1e-9, 1e9),
    "gamma": st.floats(0, 1e12),
    "cap": st.floats(0.51, 1000),
    "explore": shares,
    "sweeps": st.integers(1, 3),
    "radius": st.sampled_from(["pooled", "per-evaluator"]),
    "trusted": st.lists(st.integers(0, 2), max_size=3),
}
fixed_crowds = shares | st.lists(shares, min_size=3, max_size=3)
crowds = fixed_crowds | st.builds(fd.Beta, st.floats(0.1, 9), st.floats(0.1, 9))
crowds |= shares.map(lambda honest: fd.Mixture(honest, attackers=1 - honest))
CONDITIONS = {
    "reliability": crowds,
    "position_bias": fixed_crowds,
    "shuffle_sides": st.booleans(),
    "arrivals": st.sampled_from(["uniform", "round-robin"])
    | st.builds(fd.Arrivals.zipf, st.floats(0, 5))
    | st.builds(fd.Arrivals.weighted, st.lists(st.floats(1e-9, 1e9), min_size=3, max_size=3))
    | st.builds(fd.Arrivals.sequence, st.lists(st.integers(0, 2), min_size=1)),
}
conditions = st.fixed_dictionaries({}, optional=CONDITIONS)


@st.composite
def policies(draw, names=tuple(BUILT_IN)):
    name = draw(st.sampled_from(names))
    valid = {key: values for key, values in OPTIONS.items() if key in fd.Policy(name).options}
    return fd.Policy(name, **draw(st.fixed_dictionaries({}, optional=valid)))


@quick
@given(policies())
def test_policy_strings_and_records(policy):
    assert fd.Policy(policy.text).settings() == policy.settings()
    back = policy_from_record(json.loads(json.dumps(record_of(policy))))
    assert (back.label, back.settings()) == (policy.label, policy.settings())


@quick
@given(conditions)
def test_settings_as_text_and_in_stored_problems(chosen):
    plain = {name: axis_value(name, SETTINGS[name](value)) for name, value in chosen.items()}
    stored = encode_problem(fd.BradleyTerry(3, 3, **chosen))
    assert encode_problem(fd.BradleyTerry(3, 3, **plain)) == stored
    assert encode_problem(decode_problem(json.loads(json.dumps(stored)))) == stored


@pytest.mark.filterwarnings("ignore:this crowd")
@settings(quick, max_examples=12)
@given(conditions, policies(("ucb", "bs-un")))
def test_the_spec_that_a_folder_stores_describes_its_sweep(tmp_path_factory, chosen, policy):
    problem = (
        {"arms": 3, "evaluators": 3} | chosen | {"position_bias": [chosen.get("position_bias", 0)]}
    )
    spec = {"policies": [policy], "horizon": 6, "replicates": 2, "problem": problem}
    results = fd.sweep(spec, folder := tmp_path_factory.mktemp("sweep"))
    stored = json.loads(results.settings["specs"][0]["text"])
    assert fd.plan_sweep(stored, folder).runs == 0
    assert rows(fd.sweep(stored, tmp_path_factory.mktemp("again"))) == rows(results)


@settings(quick, max_examples=20)
@given(
    policies(("bs-ts", "rmed1", "dts-b")),
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"])), min_size=3, max_size=3, unique=True
    ),
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 0.5, 1])), max_size=20),
)
def test_saved_agents(tmp_path_factory, policy, names, votes):
    agent, file = fd.Agent(policy, names, names), tmp_path_factory.mktemp("agent") / "agent"
    for evaluator, outcome in votes:
        agent.observe(evaluator, *agent.select(evaluator), outcome)
    agent.save(file)
    back = fd.Agent.load(file)
    assert back.leaderboard() == agent.leaderboard()
    assert [back.select(0) for _ in range(5)] == [agent.select(0) for _ in range(5)]
