"""A policy as the JSON data that runs, sweeps and agents store."""

from typing import cast

from fastduel.policies.catalogue import BUILT_IN
from fastduel.policies.policy import Policy
from fastduel.storage.headers import PolicyRecord
from fastduel.support.checks import InputError
from fastduel.support.option_text import parse_options
from fastduel.user_code.source import MissingCodeError


def record_of(policy: Policy) -> PolicyRecord:
    return cast(PolicyRecord, {"label": policy.label, "text": policy.text, **policy.settings()})


def is_given(record: PolicyRecord, option: str) -> bool:
    """Say whether the option was written, and not left at its default."""
    written = parse_options(record["text"])[1]
    return option in written or f"estimator.{option}" in written


def policy_from_record(record: PolicyRecord) -> Policy:
    """Return the stored policy. A user's must be registered here already, with the same code."""
    name, label, source_hash = record["name"], record["label"], record.get("source_hash")
    options = dict(record["options"])
    # Naming a built-in policy's own estimator would pick a user's of that name.
    if source_hash or name not in BUILT_IN or record["estimator"] != BUILT_IN[name].estimator:
        options["estimator"] = record["estimator"]
    try:
        policy = Policy(name, label=label, **options)
        if policy.source_hash == source_hash:
            return policy
    except InputError:
        if not source_hash:
            raise
    raise MissingCodeError(f"policy {label!r}")
