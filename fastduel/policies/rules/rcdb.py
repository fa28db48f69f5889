"""RCDB: MaxPairUCB, where a vote on an unsure pair weighs less, so that corrupting it does less.

For C corrupted votes, the estimator weighs each by min(1, α/w[i,j]) with α = 2√d/C, and by default
β = √d + α·C.

Source: Di, He and Gu, "Nearly optimal algorithms for contextual dueling bandits from adversarial
feedback", ICML 2025. This is the form in youngmin0oh/rcdp-public, which is not its authors' code.

>>> results = fd.simulate(fd.Linear(5), "rcdb:corruption=10", horizon=200, replicates=2)
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from fastduel.policies.rules import maxpair_ucb
from fastduel.policies.rules.parts.optimism import beta_for
from fastduel.support.sizes import Sizes


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> maxpair_ucb.MaxPair:
    multiple = 3.0 if options["corruption"] else 1.0
    return maxpair_ucb.new_max_pair(sizes, beta_for(sizes, options, multiple))


RULE = dataclasses.replace(maxpair_ucb.RULE, build=_build, needs_estimator=("linear",))
