"""Short runs whose numbers may change only with the engine version.

`python -m tests.engine.test_pinned` records the runs that the current engine's file lacks.
"""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from fastduel.kernels.jit import JIT_ENABLED, cpu_target
from tests.helpers.logs import LOG
from tests.helpers.paths import STORED
from tests.helpers.policies import NEED_FEATURES, NEED_NO_FEATURES
from tests.helpers.problems import CYCLE

FILE = STORED / f"pinned-{fd.ENGINE_VERSION}.json"
OPTIONS = ["bs-un:refit_every=7", "bs-ts:trusted=1", "bs-k:alpha_rule=fixed,cap=2"]
OPTIONS += ["dts:half_life=30", "bs-k:half_life=30", "bs-un:half_life=30"]
PROBLEMS = {
    "instance": lambda: fd.Instance(CYCLE, [0.9, 0.4, 0.7]),
    "drawn crowd": lambda: fd.Instance(CYCLE, "beta(1,1,min_mean=0.55)"),
    "instances": lambda: fd.Instances([fd.Instance(CYCLE, 0.8), fd.BradleyTerry(4, 2)]),
    "intransitive": lambda: fd.Intransitive(4, 3),
    "table 1": fd.table1_instance,
    "mixture": lambda: fd.BradleyTerry(4, reliability=fd.Mixture(0.6, 0.2, 0.2)),
    "round-robin": lambda: fd.BradleyTerry(4, 3, arrivals="round-robin"),
    "zipf": lambda: fd.BradleyTerry(4, 5, arrivals="zipf(1.5)"),
    "weights": lambda: fd.BradleyTerry(4, arrivals="weights(3,0,1)"),
    "sequence": lambda: fd.BradleyTerry(4, 3, arrivals="sequence(0,2,2)"),
    "change": lambda: fd.BradleyTerry(4, 3, change_at=70, reliability_after="beta(1,2)"),
    "change at once": lambda: fd.BradleyTerry(4, 3, change_at=1, reliability_after=0.7),
    "position": lambda: fd.BradleyTerry(4, 3, position_bias=[0.5, 0, 0.2]),
    "fixed seats": lambda: fd.BradleyTerry(4, 3, position_bias=0.3, shuffle_sides=False),
    "replay": lambda: fd.Replay(LOG),
    "logged": lambda: fd.Replay(LOG, "logged"),
}
WORLDS = {
    "tastes": lambda: fd.BradleyTerry(4, taste_variance=[0, 1, 4]),
    "batches": lambda: fd.BradleyTerry(4, 3, delay="batch(20)"),
    "budget": lambda: fd.BradleyTerry(4, cost=[1, 2, 5], delay=9, budget=150),
    "drift": lambda: fd.BradleyTerry(4, 3, drift=0.2),
    "fresh features": lambda: fd.Linear(5, 3, evaluators=4),
    "fixed features": lambda: fd.Linear(5, 3, fresh=False),
    "pool": lambda: fd.Linear(features=np.sin(np.arange(60.0) ** 2).reshape(5, 4, 3), delay=3),
}
CASES = [
    *(("bs-k", world) for world in WORLDS),
    *((policy, "default") for policy in (*NEED_NO_FEATURES, *OPTIONS)),
    *((policy, "fresh features") for policy in (*NEED_FEATURES, "maxpair-ucb:update=exact")),
    *(("bs-lin", world) for world in ("fixed features", "pool")),
    *((policy, problem) for problem in PROBLEMS for policy in ("bs-k", "bs-ts")),
]


def numbers(policy, problem):
    built = fd.BradleyTerry(5, 4) if problem == "default" else (PROBLEMS | WORLDS)[problem]()
    curves = fd.simulate(built, policy, 150, 2, seed=11, checkpoints=[69]).curves
    return (
        np.nan_to_num([curves[name] for name in curves.column_names[3:]], nan=-1).ravel().tolist()
    )


@pytest.mark.filterwarnings("ignore:The ranking may be")
@pytest.mark.parametrize(("policy", "problem"), CASES)
def test_numbers_change_only_with_the_engine_version(policy, problem):
    pinned = json.loads(FILE.read_text())
    found, wanted = numbers(policy, problem), pinned[f"{policy} on {problem}"]
    # A replay starts from a fit, whose last bits depend on the version of NumPy.
    if JIT_ENABLED and pinned["cpu_target"] == cpu_target() and problem not in ("replay", "logged"):
        assert found == wanted
    assert_allclose(found, wanted, atol=1e-6)


if __name__ == "__main__":
    pinned = json.loads(FILE.read_text()) if FILE.exists() else {"cpu_target": cpu_target()}
    for case in CASES:
        if (name := " on ".join(case)) not in pinned:
            pinned[name] = numbers(*case)
    lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in pinned.items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
