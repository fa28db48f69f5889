"""Simulated and public vote logs, for checking `fit`."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pandas as pd

import fastduel as fd

PER_VOTE = ("evaluator", "first", "second", "outcome")


def public_path(name):
    return Path(os.environ["FASTDUEL_DATA"], "votes", f"{name}.csv")


def real_log(name):
    return fd.read_votes(public_path(name))


def simulated_log(rng, scores, reliability, count):
    arms, evaluator = len(scores), rng.integers(len(reliability), size=count)
    first = rng.integers(arms, size=count)
    second = (first + rng.integers(1, arms, size=count)) % arms
    mean = (2 * reliability[evaluator] - 1) * np.tanh((scores[first] - scores[second]) / 2)
    names = (tuple(f"{index:06}" for index in range(len(kind))) for kind in (scores, reliability))
    indices = (column.astype(np.int32) for column in (evaluator, first, second))
    return fd.Votes(*names, *indices, 1.0 * (rng.random(count) < (1 + mean) / 2))


def subset(votes, kept):
    return dataclasses.replace(votes, **{name: getattr(votes, name)[kept] for name in PER_VOTE})


def joined(one, other):
    """Return both logs' votes, with different evaluators."""
    columns = [np.append(getattr(one, name), getattr(other, name)) for name in PER_VOTE]
    columns[0][len(one) :] += len(one.evaluators)
    others = tuple(f"other {name}" for name in other.evaluators)
    return fd.Votes(one.arms, one.evaluators + others, *columns)


def crowd_frame(rng, scores, reliability, each, *, tastes=0, prompts=0, pull=0, in_order=0.5):
    """Return a table in which every evaluator casts `each` votes on random pairs.

    `tastes` is the standard deviation of each evaluator's offsets on the arms, and each of the
    `prompts` has offsets with one of 0.7. The lower-numbered arm stands first with chance
    `in_order`, and the first seat gains `pull` in log-odds.
    """
    arms, worker = len(scores), np.repeat(np.arange(len(reliability)), each)
    one = rng.integers(arms, size=len(worker))
    low, high = np.sort([one, (one + rng.integers(1, arms, size=len(worker))) % arms], axis=0)
    first, second = np.where(rng.random(len(worker)) < in_order, [low, high], [high, low])
    own = scores + rng.normal(0, tastes, (len(reliability), arms))
    log_odds, columns = own[worker, first] - own[worker, second] + pull, {}
    if prompts:
        prompt, offsets = (
            rng.integers(prompts, size=len(worker)),
            rng.normal(0, 0.7, (prompts, arms)),
        )
        log_odds += offsets[prompt, first] - offsets[prompt, second]
        columns["prompt"] = prompt
    won = rng.random(len(worker)) < (1 + (2 * reliability[worker] - 1) * np.tanh(log_odds / 2)) / 2
    columns |= {"left": first, "right": second, "winner": np.where(won, "left", "right")}
    frame = pd.DataFrame({**columns, "worker": worker})
    return frame.assign(left="m" + frame.left.astype(str), right="m" + frame.right.astype(str))


def with_idle_columns(rng, frame, in_turn=False):
    """Add six columns that change nothing. One follows the evaluator, and one any prompt.

    With `in_turn`, the evaluators vote one after another, in a random order.
    """
    count, prompt = len(frame), frame.get("prompt", rng.integers(100, size=len(frame)))
    elapsed = rng.integers(180 * 86400 * 1000, size=count).astype("timedelta64[ms]")
    if in_turn:
        turn = rng.permutation(frame.worker.max() + 1)[frame.worker]
        elapsed = turn.astype("timedelta64[D]") + elapsed // 180
    return frame.assign(
        created=(np.datetime64("2026-01-01") + elapsed).astype(str),
        language=rng.choice(list("defgh"), count, p=[0.6, 0.2, 0.1, 0.05, 0.05]),
        error=np.where(rng.random(count) < 0.05, "retried", ""),
        anonymous=rng.random(count) < 0.7,
        country=rng.integers(3, size=frame.worker.max() + 1)[frame.worker],
        category=rng.integers(4, size=prompt.max() + 1)[prompt],
    )


def with_fault(rng, frame, fault, size, scores):
    """Spoil a log that has idle columns, in which m0 is the best arm and m1 the next.

    In "worse lately", m0 loses `size` in log-odds in the last month of six. With "names showing",
    m1 gains as much in the 30% of votes that are not anonymous. In "time-outs", that share of m0's
    votes are stored as ties. With "coin tosses", the votes that are not anonymous are random.
    """
    first, second = (frame[side].str[1:].astype(int).to_numpy() for side in ("left", "right"))
    if fault == "time-outs":
        is_hit = ((first == 0) | (second == 0)) & (rng.random(len(frame)) < size)
        error = np.where(is_hit, "timeout", "")
        return frame.assign(winner=frame.winner.mask(is_hit, "tie"), error=error)
    arm, is_hit = 1, ~frame.anonymous
    if fault == "worse lately":
        arm, size, is_hit = 0, -size, frame.created >= "2026-05-31"
    changed = scores + size * (np.arange(len(scores)) == arm)
    if fault == "coin tosses":
        changed = 0 * scores
    won = rng.logistic(size=len(frame)) < changed[first] - changed[second]
    return frame.assign(winner=frame.winner.mask(is_hit, np.where(won, "left", "right")))


def with_campaign(rng, frame, arm, accounts, each):
    """Add accounts that only ever vote for `arm`."""
    rivals = rng.choice(sorted(set(frame.left) - {arm}), accounts * each)
    is_first = rng.random(len(rivals)) < 0.5
    added = {
        "left": np.where(is_first, arm, rivals),
        "right": np.where(is_first, rivals, arm),
        "winner": np.where(is_first, "left", "right"),
        "worker": 1 + frame.worker.max() + np.repeat(np.arange(accounts), each),
    }
    return pd.concat([frame, pd.DataFrame(added)], ignore_index=True)


def with_fan(votes, rng, repeats, kind, liked=3, rival=1):
    """A further evaluator who always picks `liked`, in either seat; or one who hides among us."""
    others = [arm for arm in range(len(votes.arms)) if arm != liked]
    rivals = rng.choice(others, repeats) if "arm" in kind else np.full(repeats, rival)
    is_first, who = rng.random(repeats) < 0.5, 0 if "hidden" in kind else len(votes.evaluators)
    added = (
        np.full(repeats, who),
        np.where(is_first, liked, rivals),
        np.where(is_first, rivals, liked),
        is_first,
    )
    columns = {
        name: np.append(old := getattr(votes, name), new).astype(old.dtype)
        for name, new in zip(PER_VOTE, added, strict=True)
    }
    return dataclasses.replace(
        votes, evaluators=votes.evaluators + ("fan",) * (who > 0), **columns
    ), who


def biased_log(rng, scores, reliability, count):
    """Low-numbered arms mostly stand first, and high-numbered ones write longer answers."""
    log = simulated_log(rng, scores, reliability, count)
    low, high = np.sort([log.first, log.second], axis=0)
    first, second = np.where(rng.random(count) < 0.8, [low, high], [high, low])
    length = 200 * (first - second) / len(scores) + rng.normal(0, 100, count)
    seats = rng.normal(0.5, 0.4, len(reliability))[log.evaluator]
    q = np.tanh((scores[first] - scores[second] + 0.006 * length + seats) / 2)
    won = rng.random(count) < (1 + (2 * reliability[log.evaluator] - 1) * q) / 2
    names = np.array(log.arms)
    columns = {
        "left": names[first],
        "right": names[second],
        "winner": np.where(won, "left", "right"),
    }
    return pd.DataFrame({**columns, "worker": log.evaluator, "length": length})


def frame_of(count, arms, evaluators):
    rng = np.random.default_rng(0)
    log = simulated_log(rng, rng.normal(0, 1, arms), rng.beta(2, 1, evaluators), count)
    left, right, worker, winner = (
        pd.Categorical.from_codes(codes, names)
        for codes, names in (
            (log.first, log.arms),
            (log.second, log.arms),
            (log.evaluator, log.evaluators),
            (log.outcome.astype(int), ["right", "left"]),
        )
    )
    return pd.DataFrame({"left": left, "right": right, "worker": worker, "winner": winner})
