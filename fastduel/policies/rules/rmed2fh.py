"""RMED2FH (Komiyama, Honda, Kashima and Nakagawa, COLT 2015): RMED2 for a fixed horizon T.

Each pair first gets `forced`·ln(ln T + 0.01) duels. Each arm's eliminator is then chosen for good.

>>> agent = fd.Agent("rmed2fh:horizon=10000", arms=5)
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from fastduel.policies.rule import SKIP
from fastduel.policies.rules import rmed2
from fastduel.policies.rules.parts.forced import FORCED
from fastduel.policies.rules.rmed1 import Rmed
from fastduel.support.sizes import PLANNED_HORIZON, Sizes, horizon_for


def _build(sizes: Sizes, options: Mapping[str, Any], estimator: Any) -> Rmed:
    return rmed2.new_rmed2(sizes, options["forced"], math.log(max(2, horizon_for(sizes, options))))


RULE = dataclasses.replace(
    rmed2.RULE, build=_build, options=(FORCED, PLANNED_HORIZON, SKIP), forgets=False
)
