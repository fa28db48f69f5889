"""The fixed instances that appear to lie behind the paper's Table 1. See docs/paper.md."""

from typing import Any

import numpy as np

from fastduel.problems.gaps import logistic
from fastduel.problems.instance import Instance
from fastduel.problems.settings import CONDITIONS, SCORE_VARIANCE, TABLE1
from fastduel.support.settings import taking, with_defaults

_UNIT_SCORES = """
-1.95103519 -1.30217951 -1.03998411 -0.85304393 -0.31624259
-0.01680116  0.1278404   0.30471708  0.7504512   0.94056472
"""
# The ten reliabilities, for each value of a.
_CROWDS = {
    1: "0.22145847 0.66116792 0.89680297 0.79996478 0.91419855 "
    "0.1842618 0.46794822 0.71249841 0.21452417 0.25304276",
    2: "0.4672804 0.68775767 0.95862573 0.4204757 0.58740285 "
    "0.71358522 0.7115737 0.43195034 0.72119154 0.76118659",
    3: "0.57267104 0.75663342 0.9732134 0.57971545 0.69268287 "
    "0.82590291 0.77809083 0.58108406 0.81720262 0.82842875",
}
TABLE1_CONDITIONS = {n: s for n, s in CONDITIONS.items() if n not in ("evaluators", "reliability")}


@taking(TABLE1_CONDITIONS)
def table1_instance(
    score_variance: float = SCORE_VARIANCE.default, a: int = 2, **conditions: Any
) -> Instance:
    """Build the ten arms and ten evaluators that appear to lie behind the paper's Table 1.

    They come from a third party's copy of what seems to be the authors' code, which we could not
    verify.

    Parameters
    ----------
    score_variance
        The spread of the arms' Bradley-Terry scores.
    a
        The evaluators were once drawn from Beta(a, 1), for a of 1, 2 or 3.

    Returns
    -------
    An `Instance`.

    Examples
    --------
    >>> fd.table1_instance(score_variance=2, a=3).arms
    10
    """
    scores = np.array(_UNIT_SCORES.split(), float) * SCORE_VARIANCE(score_variance) ** 0.5
    with_defaults(conditions, TABLE1_CONDITIONS)
    return Instance(logistic(scores[:, None] - scores), _CROWDS[TABLE1.check("a", a)], **conditions)
