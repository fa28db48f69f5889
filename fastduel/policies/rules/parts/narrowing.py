"""How far bs-ts and bs-lin explore with the evaluator who is present.

Draws are narrowed by κ = min(1, u[m]·Σ a·u / Σ a·u²), over each evaluator's arrivals a, so that
exploring falls to good evaluators. With chance Φ(−|z|), a duel tests the crowd's sign instead.
Arrivals are counted in a sample of the rounds, 128 each time that t doubles, so that the others
can be skipped.

A rule here has a `posterior`, `arrivals` by evaluator, and a `status` with the `STATUS` fields.
"""

import math
from typing import Any

import numpy as np

from fastduel.estimators.scoring.crowd import POWER, WEIGHT_VARIANCE
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.gaussian import normal_cdf
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import scramble
from fastduel.kernels.scalars import smaller

STATUS = {"power": float, "square": float, "sign_risk": float, "fresh": bool, "counted_round": int}


@inlined
def clear_arrivals(rule: Any) -> None:
    fill_lanes(rule.arrivals, 0.0)
    rule.status[0]["fresh"], rule.status[0]["counted_round"] = False, 0


@inlined
def next_counted(t: int) -> tuple[int, int]:
    """Return the first round from t on whose arrival is counted, and the rounds it stands for."""
    while True:
        stride = 1 << max(0, math.frexp(float(t))[1] - 8)
        start = t & -stride
        counted = start + int(np.int64(scramble(np.uint64(start)) & np.uint64(stride - 1)))
        if counted >= t:
            return counted, stride
        t = start + stride


@inlined
def refresh(rule: Any) -> None:
    """Work out Σ a·u, Σ a·u² and the sign's risk again, if there has been a refit."""
    status, power = rule.status[0], rule.posterior.evaluators[POWER]
    if not status["fresh"]:
        status["power"] = status["square"] = 0.0
        for m in range(power.size):
            status["power"] += rule.arrivals[m] * power[m]
            status["square"] += rule.arrivals[m] * power[m] * power[m]
        status["sign_risk"] = normal_cdf(-rule.posterior.crowd[0]["sign_evidence"])
        status["fresh"] = True


@inlined
def narrowing_for(rule: Any, evaluator: int, t: int) -> float:
    """Count the arrival, if it is in the sample, and return κ."""
    status, power = rule.status[0], rule.posterior.evaluators[POWER, evaluator]
    if t >= status["counted_round"] or status["square"] == 0.0:
        counted, stride = next_counted(t)
        weight = stride if counted == t or status["square"] == 0.0 else 0
        status["counted_round"] = counted
        rule.arrivals[evaluator] += weight
        status["power"] += weight * power
        status["square"] += weight * power * power
    return smaller(power * status["power"] / status["square"], 1.0)


@inlined
def sign_chance_of(rule: Any, evaluator: int) -> float:
    """Return the chance of a sign duel. One whom we know well can say little more of the sign."""
    usual = rule.posterior.crowd[0]["mean_weight_variance"] + 1e-300
    doubt = rule.posterior.evaluators[WEIGHT_VARIANCE, evaluator] / usual
    return rule.status[0]["sign_risk"] * smaller(doubt, 1.0)
