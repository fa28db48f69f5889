"""Dueling bandits with biased evaluators.

The names in `__all__` are the public interface. Each is imported on first use, so that
`fastduel --help` does not wait for Numba.

Examples
--------
The examples of all public names start from these. Their sizes are tiny, so that they run at once.

>>> from pathlib import Path
>>> import numpy as np
>>> import pyarrow as pa
>>> import fastduel as fd
>>> from fastduel import plugin

>>> problem = fd.BradleyTerry(arms=4, evaluators=3, reliability="uniform(0.7,1)")
>>> results = fd.simulate(problem, ["ucb", "bs-un"], horizon=100, replicates=4)
>>> spec = {"policies": ["ucb", "bs-un"], "horizon": 50, "replicates": 4}
>>> spec["problem"] = {"arms": [3, 4], "reliability": [0.9, 0.8, 0.7]}
>>> spec["options"] = {"gamma": [1, 50]}
>>> grid = fd.sweep(spec, "runs/grid")

>>> scores = np.array([3.0, 1.0, -1.0, -3.0])
>>> instance = fd.Instance(1 / (1 + np.exp(scores - scores[:, None])), [0.95, 0.9, 0.2])
>>> log = fd.trace(instance, "uniform", horizon=600)
>>> votes = fd.read_votes(log, winner="outcome", first_wins=1)
>>> fit = fd.fit(votes)
>>> agent = fd.Agent("bs-ts", arms=["alpha", "beta", "gamma"], evaluators=["staff"])

>>> def play(select):
...     plugin.rule("example")(select)
...     fd.simulate(problem, "example", horizon=20, replicates=1)
"""

import importlib
from typing import TYPE_CHECKING, Any

from fastduel.versions import ENGINE_VERSION as ENGINE_VERSION
from fastduel.versions import __version__ as __version__

if TYPE_CHECKING:
    from fastduel.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        public = importlib.import_module("fastduel.public")
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module 'fastduel' has no attribute {name!r}")
        return getattr(public, name)

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "ENGINE_VERSION", "__version__"]
