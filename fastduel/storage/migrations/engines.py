"""What each engine changed, so that runs of two engines are put together only where they may be."""

from fastduel.storage.headers import PolicyRecord
from fastduel.support.option_text import parse_options
from fastduel.versions import ENGINE_VERSION

_CHANGED_IN_ENGINE_3 = ("scores", "unknown")


def behaves_differently(policy: PolicyRecord, engine: int) -> bool:
    """Say whether the policy, as written, now has other distributions than in that engine."""
    if engine >= 3:
        return engine > ENGINE_VERSION  # of a later one, nothing is known
    if policy["name"] == "active-ranking" and "kappa" not in parse_options(policy["text"])[1]:
        return True  # its default changed
    return policy["estimator"] in _CHANGED_IN_ENGINE_3


def judges_by_later_arms(engine: int) -> bool:
    """Say whether `wrong_answer` followed the arms that came after a policy had stopped."""
    return engine < 3


def has_other_votes(engine: int) -> bool:
    """Say whether a seed gave even the unchanged policies other random votes in that engine."""
    return engine < 2
