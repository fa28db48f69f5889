"""The figures of docs/fitting-measured.md.

python -m benchmarks.check_fit [held-out] [coverage] [fans] [corrected] [peers] [speed]

The real logs are found through FASTDUEL_DATA. Peers that are not installed are skipped.
"""

import dataclasses
import importlib.util
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fastduel as fd
from benchmarks.check_references import show
from benchmarks.test_process import peak_megabytes

LOGS = ("llmfao_crowd", "tone_mapping", "llm_judges")
FLAGS = ("spammer", "attacker", "fan", "dissenter", "always picks first", "always picks second")
PER_VOTE = ("evaluator", "first", "second", "outcome")


def real_log(name):
    return fd.read_votes(Path(os.environ["FASTDUEL_DATA"], "votes", f"{name}.csv"))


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


def log_loss(fit, votes):
    chance = np.nan_to_num(fit.predict(votes), nan=0.5)
    return -np.mean(votes.outcome * np.log(chance) + (1 - votes.outcome) * np.log(1 - chance))


def held_out_losses(votes, share, draws):
    """Ours and plain Bradley-Terry's, on a fifth of the votes, with some evaluators inverted."""
    for draw in range(draws):
        rng, count = np.random.default_rng(draw), len(votes.evaluators)
        inverted = np.isin(votes.evaluator, rng.permutation(count)[: round(share * count)])
        log = dataclasses.replace(
            votes, outcome=np.where(inverted, 1 - votes.outcome, votes.outcome)
        )
        held = rng.random(len(log)) < 0.2
        fits = (fd.fit(subset(log, ~held), reliability=fixed) for fixed in (None, 1))
        yield [log_loss(fit, subset(log, held)) for fit in fits]


def held_out():
    for name, share in (*((name, 0) for name in LOGS), (LOGS[0], 0.2)):
        ours, plain = np.mean(list(held_out_losses(real_log(name), share, 20)), axis=0)
        yield {"log": name, "inverted": share, "ours": ours, "plain": plain}


CROWDS = {
    "beta(2,1)": lambda rng, count: rng.beta(2, 1, count),
    "all 0.8": lambda rng, count: np.full(count, 0.8),
    "mixed": lambda rng, count: rng.permutation(
        np.resize([0.95, 0.9, 0.8, 0.7, 0.85, 0.9, 0.75, 0.5, 0.5, 0.1], count)
    ),
}


def coverage_of(crowd, arms, evaluators, count, draws):
    """The truth is put on the fit's scale: least squares for scores, and for weights."""
    found = {
        name: [] for name in ("arms", "ranks", "evaluators", "honest flagged", "attackers found")
    }
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        scores, eta = rng.normal(0, 1, arms), CROWDS[crowd](rng, evaluators)
        fit = fd.fit(simulated_log(rng, scores, eta, count))
        table, truth = fit.arms.sort_by("arm").to_pandas(), scores - scores.mean()
        truth *= (table.score @ truth) / (truth @ truth)
        found["arms"] += [*((table.low <= truth) & (truth <= table.high))]
        rank = 1 + (-scores).argsort().argsort()
        found["ranks"] += [*((table.rank_low <= rank) & (rank <= table.rank_high))]
        found.setdefault("said to split", []).append("splits in taste" in repr(fit))
        table, w = fit.evaluators.to_pandas(), eta - 0.5
        truth = 0.5 + w * ((table.reliability - 0.5) @ w) / (w @ w)
        found["evaluators"] += [*((table.low <= truth) & (truth <= table.high))]
        found["honest flagged"] += [*table.verdict[eta >= 0.65].isin(FLAGS)]
        found["attackers found"] += [*(table.verdict[eta <= 0.2] == "attacker")]
    return {name: np.mean(values) if values else None for name, values in found.items()}


def coverage():
    for crowd in CROWDS:
        for sizes in ((10, 20, 2000, 40), (30, 50, 20_000, 15), (50, 1000, 20_000, 8)):
            label = "{} / {:,} / {:,}".format(*sizes)
            yield {"crowd": crowd, "arms / evaluators / votes": label, **coverage_of(crowd, *sizes)}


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


def fan_effects(kind, repeats, draws):
    """With 8 arms, 50 honest evaluators and 2,000 votes: the move in a gap of −0.57."""
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        honest = simulated_log(rng, np.linspace(1, -1, 8), rng.uniform(0.75, 1, 50), 2000)
        votes, who = with_fan(honest, rng, repeats, kind)
        before, after, unbounded = fd.fit(honest), fd.fit(votes), fd.fit(votes, bound_repeats=False)
        moves = (
            abs(one.difference(3, 1)[0] - before.difference(3, 1)[0]) for one in (after, unbounded)
        )
        yield *moves, after.evaluators["verdict"][who].as_py() == "fan"


def fans():
    for kind in ("pair", "arm", "hidden, pair", "hidden, arm"):
        for repeats in (20, 50, 100, 200, 2000):
            moved, unbounded, flagged = np.array(list(fan_effects(kind, repeats, 20))).T
            found = {
                "largest move": moved.max(),
                "unbounded": unbounded.max(),
                "flagged": flagged.mean(),
            }
            yield {"fan": kind, "repeats": repeats, **found}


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


def corrected_coverage(evaluators, least, count, draws, **options):
    """Of the true scores, and of those scores on the fit's scale."""
    covered = []
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        scores = rng.normal(0, 0.7, 8)
        log = biased_log(rng, scores, rng.uniform(least, 1, evaluators), count)
        table, truth = (
            fd.fit(log, **options).arms.sort_by("arm").to_pandas(),
            scores - scores.mean(),
        )
        aligned = truth * (table.score @ truth) / (truth @ truth)
        covered.append(
            [((table.low <= one) & (one <= table.high)).mean() for one in (truth, aligned)]
        )
    return np.mean(covered, axis=0)


def corrected():
    for evaluators, least, fixed in (
        (1, 1, None),
        (20, 1, 1),
        (20, 1, None),
        (20, 0.7, None),
        (400, 0.7, None),
    ):
        both = {"position": True, "covariates": "length", "reliability": fixed}
        raw, aligned = corrected_coverage(evaluators, least, 4000, 50, **both)
        plain = corrected_coverage(evaluators, least, 4000, 50, reliability=fixed)[1]
        crowd = {"evaluators": evaluators, "least η": least, "fixed": fixed}
        yield {**crowd, "corrected": raw, "scale aligned": aligned, "uncorrected, aligned": plain}


def peers():
    """choix penalises α·Σ s² and has no ties, so every vote goes in twice, a tie once each way."""
    import choix

    for name in LOGS:
        votes = real_log(name)
        pairs = np.column_stack([votes.first, votes.second])
        doubled = [pairs[votes.outcome > 0], pairs[votes.outcome == 1]]
        doubled += [pairs[votes.outcome < 1, ::-1], pairs[votes.outcome == 0, ::-1]]
        theirs = choix.opt_pairwise(
            len(votes.arms), np.concatenate(doubled).tolist(), alpha=1 / 4, tol=1e-10
        )
        ours = (
            fd.fit(votes, reliability=1, prior_variance=4).arms.to_pandas().set_index("arm").score
        )
        yield {"log": name, "largest difference": np.ptp(ours[list(votes.arms)] - theirs)}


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


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def speed():
    fd.fit(frame_of(100, 3, 3))
    script = "import sys, fastduel as fd; assert fd.fit(fd.read_votes(sys.argv[1])).converged"
    for count in (10**6, 10**7):
        with tempfile.TemporaryDirectory() as folder:
            frame_of(count, 200, 20_000).to_csv(path := Path(folder, "votes.csv"), index=False)
            seconds, peak = timed(peak_megabytes, sys.executable, "-c", script, path)
        yield {"job": f"a process that reads and fits {count:,}", "seconds": seconds, "MB": peak}
    many = frame_of(400_000, 50, 200_000)
    yield {"job": "400,000 votes by 200,000 evaluators", "seconds": timed(fd.fit, many)[0]}
    frame = frame_of(20_000, 50, 200).astype(str)
    jobs = {
        "fastduel": lambda: fd.fit(frame),
        "fastduel, plain": lambda: fd.fit(frame, reliability=1),
    }
    if importlib.util.find_spec("evalica"):
        import evalica

        winners = frame.winner.map({"left": evalica.Winner.X, "right": evalica.Winner.Y})
        jobs["evalica"] = lambda: evalica.bradley_terry(frame.left, frame.right, winners)
    if importlib.util.find_spec("crowdkit"):
        from crowdkit.aggregation import NoisyBradleyTerry

        labelled = frame.assign(label=frame.left.where(frame.winner == "left", frame.right))
        jobs["crowd-kit"] = lambda: NoisyBradleyTerry().fit(labelled)
    for name, job in jobs.items():
        yield {"job": f"{name} on 20,000", "seconds": min(timed(job)[0] for _ in range(2))}


if __name__ == "__main__":
    checks = {"held-out": held_out, "coverage": coverage, "fans": fans, "corrected": corrected}
    checks |= {"peers": peers, "speed": speed}
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or checks:
        show(name, list(checks[name]()))
