"""Remember which way round a rule asked for each duel, since its vote may be late or swapped."""

from fastduel.kernels.jit import inlined
from fastduel.support.arrays import Floats, buffer

# Planes over [first, second]: the duels that await a vote, and 1 for the pair's latest order.
_AWAITED, _LATEST = range(2)


def new_ledger(arms: int) -> Floats:
    return buffer((2, arms, arms))


@inlined
def is_kept(ledger: Floats) -> bool:
    return ledger.shape[1] > 0


@inlined
def clear_ledger(ledger: Floats) -> None:
    for first in range(ledger.shape[1]):
        for second in range(ledger.shape[1]):
            ledger[_AWAITED, first, second] = ledger[_LATEST, first, second] = 0.0


@inlined
def note_duel(ledger: Floats, first: int, second: int) -> None:
    ledger[_AWAITED, first, second] += 1.0
    ledger[_LATEST, first, second], ledger[_LATEST, second, first] = 1.0, 0.0


@inlined
def as_asked(ledger: Floats, first: int, second: int, outcome: float) -> tuple[int, int, float]:
    """Return the vote in the order of the latest duel that awaits it. If none does, arms are −1."""
    straight, swapped = ledger[_AWAITED, first, second] > 0.0, ledger[_AWAITED, second, first] > 0.0
    if swapped and (not straight or ledger[_LATEST, second, first] > 0.0):
        first, second, outcome = second, first, 1.0 - outcome
    elif not straight:
        return -1, -1, outcome
    ledger[_AWAITED, first, second] -= 1.0
    return first, second, outcome
