"""How wrong an answer may be. `--help` reads these, so this file must not import Numba."""

from fastduel.support.settings import Setting, real_number

EPSILON = Setting("epsilon", 0.05, real_number(0, 0.5), "how far from the best an answer may be")
DELTA = Setting(
    "delta", 0.05, real_number(0, 1, above=True), "the chance of failure that it allows"
)
