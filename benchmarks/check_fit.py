"""The figures of docs/fitting-measured.md. Nothing is aligned or rescaled before it is compared.

python -m benchmarks.check_fit [scale] [false-alarms] [campaigns] [anchoring] [held-out]
                               [verdicts] [fans] [idle-columns] [faults] [public-columns] [peers]
                               [speed] [cost-of-columns]

The real logs are found through FASTDUEL_DATA. Peers that are not installed are skipped.
"""

import dataclasses
import importlib.util
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import fastduel as fd
from benchmarks.check_references import show
from benchmarks.test_process import peak_megabytes
from benchmarks.vote_logs import (
    crowd_frame,
    frame_of,
    public_path,
    real_log,
    simulated_log,
    subset,
    with_campaign,
    with_fan,
    with_fault,
    with_idle_columns,
)
from fastduel.fitting.result import model_of

LOGS = ("llmfao_crowd", "tone_mapping", "llm_judges")
FLAGS = ("spammer", "attacker", "fan", "dissenter", "always picks first", "always picks second")
PLAIN = {"reliability": 1, "position": False, "cluster": False}
DRAWS = 200
SIX_ARMS = np.linspace(0.7, -0.7, 6)


def seeded(draws):
    return map(np.random.default_rng, range(draws))


def mixed_crowd(count):
    """Return reliabilities that are 60% perfect, 20% spammers and 20% attackers."""
    return np.resize([1, 1, 1, 0.5, 0], count)


def gap_and_coverage(reliability, each, draws, scores=SIX_ARMS, **world):
    """Measure the gap from the best arm to the worst, and how often intervals hold the truth."""
    found, true_gap, last = [], scores[0] - scores[-1], f"m{len(scores) - 1}"
    for rng in seeded(draws):
        log = crowd_frame(rng, scores, reliability, each, **world)
        fit = fd.fit(log)
        gap, low, high = fit.difference("m0", last)
        arms = fit.arms.sort_by("arm").to_pandas()
        covered = ((arms.low <= scores) & (scores <= arms.high)).mean()
        plain = fd.fit(log, **PLAIN).difference("m0", last)[0]
        found.append([gap / true_gap, low <= true_gap <= high, covered, plain / true_gap])
    names = "gap / truth", "gap covered", "scores covered", "plain gap / truth"
    return dict(zip(names, np.mean(found, axis=0), strict=True))


def scale():
    for name, reliability, each, world in (
        ("perfect", np.ones(20), 100, {}),
        ("perfect", np.ones(200), 6, {}),
        ("perfect", np.ones(600), 10, {}),
        ("perfect", np.ones(20_000), 5, {}),
        ("mixed", mixed_crowd(20), 100, {}),
        ("mixed", mixed_crowd(50), 100, {}),
        ("mixed", mixed_crowd(200), 100, {}),
        ("mixed", mixed_crowd(200), 20, {}),
        ("all 0.8", np.full(20, 0.8), 200, {}),
        ("all 0.8", np.full(1000, 0.8), 10, {}),
        ("uneven seats", np.ones(30), 100, {"pull": 0.4, "in_order": 0.8}),
    ):
        crowd = {"crowd": name, "evaluators": len(reliability), "votes each": each}
        yield crowd | gap_and_coverage(reliability, each, DRAWS, **world)


def called_different(scores, pairs, evaluators, each, draws, **world):
    """Return the share of these pairs, of equal arms, whose intervals leave out zero."""
    found = []
    for rng in seeded(draws):
        fit = fd.fit(crowd_frame(rng, scores, np.ones(evaluators), each, **world))
        intervals = [fit.difference(f"m{i}", f"m{j}")[1:] for i, j in pairs]
        found += [low > 0 or high < 0 for low, high in intervals]
    return np.mean(found)


def false_alarms():
    for arms in (5, 10, 20):
        pairs = list(zip(*np.triu_indices(arms, 1), strict=True))
        share = called_different(np.zeros(arms), pairs, 30, 100, DRAWS)
        yield {"log": f"{arms} equal arms", "called different": share}
    scores = np.array([0.8, 0.3, 0.3, -0.2, -0.5, -0.7])
    for name, world in (("15 judges' tastes", {"tastes": 0.5}), ("30 prompts", {"prompts": 30})):
        share = called_different(scores, [(1, 2)], 15, 200, DRAWS, **world)
        yield {"log": f"two equal arms, with {name}", "called different": share}


def campaign_wins(evaluators, draws):
    """Return how often 15 accounts, with 9 votes each, put the third-best of 8 arms first."""
    found = []
    for rng in seeded(draws):
        honest = crowd_frame(
            rng, np.linspace(0.5, -0.5, 8), np.ones(evaluators), 3000 // evaluators
        )
        log = with_campaign(rng, honest, "m2", 15, 9)
        fits = fd.fit(log), fd.fit(log, **PLAIN), fd.fit(honest)
        found.append([fit.arms["arm"][0].as_py() == "m2" for fit in fits])
    return dict(zip(("ours", "plain", "no campaign"), np.mean(found, axis=0), strict=True))


def campaigns():
    for evaluators in (30, 100, 300, 1000):
        yield {"honest evaluators": evaluators, **campaign_wins(evaluators, DRAWS)}


def anchored_errors(draws, pooled=False):
    """Trust 600 of LLMFAO's crowd votes. The truth is plain Bradley-Terry on the other 8,331."""
    columns = ["left", "right", "winner", "worker", "prompt"]
    crowd = pd.read_csv(public_path("llmfao_crowd"), dtype=str)[columns]
    judge = pd.read_csv(public_path("llmfao_gpt4"), dtype=str).assign(worker="gpt4")[columns]
    found = []
    for rng in seeded(draws):
        is_few = rng.permutation(len(crowd)) < 600
        few = crowd[is_few].assign(worker="humans") if pooled else crowd[is_few]
        truth = fd.fit(crowd[~is_few], **PLAIN).arms.to_pandas().set_index("arm").score
        row = []
        for fit in (fd.fit(few), fd.fit(pd.concat([few, judge]), trusted=set(few.worker))):
            arms = fit.arms.to_pandas().set_index("arm")
            wanted = truth[arms.index]
            row.append(np.sqrt(np.mean((arms.score - wanted) ** 2)))
        found.append([*row, ((arms.low <= wanted) & (wanted <= arms.high)).mean()])
    return dict(
        zip(("error alone", "error joined", "covered"), np.mean(found, axis=0), strict=True)
    )


def anchoring():
    for pooled in (False, True):
        yield {"as one evaluator": pooled, **anchored_errors(100, pooled)}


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
        fits = fd.fit(subset(log, ~held)), fd.fit(subset(log, ~held), **PLAIN)
        yield [log_loss(fit, subset(log, held)) for fit in fits]


def held_out():
    for name, share in (*((name, 0) for name in LOGS), (LOGS[0], 0.2)):
        ours, plain = np.mean(list(held_out_losses(real_log(name), share, 20)), axis=0)
        yield {"log": name, "inverted": share, "ours": ours, "plain": plain}


CROWDS = {
    "perfect": lambda rng, count: np.ones(count),
    "beta(2,1)": lambda rng, count: rng.beta(2, 1, count),
    "mixed": lambda rng, count: mixed_crowd(count),
    "graded": lambda rng, count: np.resize(
        [0.95, 0.9, 0.8, 0.7, 0.85, 0.9, 0.75, 0.5, 0.5, 0.1], count
    ),
}


def verdicts_on(crowd, arms, evaluators, count, draws):
    found = {"honest flagged": [], "attackers found": [], "reliability covered": []}
    for rng in seeded(draws):
        scores, eta = rng.normal(0, 1, arms), CROWDS[crowd](rng, evaluators)
        table = fd.fit(simulated_log(rng, scores, eta, count)).evaluators.to_pandas()
        found["honest flagged"] += [*table.verdict[eta >= 0.65].isin(FLAGS)]
        found["attackers found"] += [*(table.verdict[eta <= 0.2] == "attacker")]
        found["reliability covered"] += [*((table.low <= eta) & (eta <= table.high))]
    return {name: np.mean(values) if values else None for name, values in found.items()}


def verdicts():
    for crowd in CROWDS:
        for sizes in ((10, 20, 2000), (30, 50, 20_000), (50, 1000, 20_000)):
            label = {"crowd": crowd, "arms / evaluators / votes": "{} / {:,} / {:,}".format(*sizes)}
            yield label | verdicts_on(crowd, *sizes, 100)


def fan_effects(kind, repeats, draws):
    """With 8 arms, 50 honest evaluators and 2,000 votes: the move in a gap of −0.57."""
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        honest = simulated_log(rng, np.linspace(1, -1, 8), rng.uniform(0.75, 1, 50), 2000)
        votes, who = with_fan(honest, rng, repeats, kind)
        pair = votes.arms[3], votes.arms[1]
        before, after, unbounded = fd.fit(honest), fd.fit(votes), fd.fit(votes, bound_repeats=False)
        moves = (
            abs(one.difference(*pair)[0] - before.difference(*pair)[0])
            for one in (after, unbounded)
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


def depends_on(log):
    return model_of(fd.fit(log)).depends_on


NEAR_TIED = np.array([0.5, 0.48, 0.45, 0, -0.5, -0.9])
CLEAN_LOGS = {
    "a clear leader": (SIX_ARMS, np.ones(30), 100, {}),
    "near-tied leaders": (NEAR_TIED, np.ones(30), 100, {}),
    "2 equal arms": (np.zeros(2), np.ones(30), 30, {}),
    "6 equal arms": (np.zeros(6), np.ones(30), 100, {}),
    "40 equal arms": (np.zeros(40), np.ones(100), 50, {}),
    "300 votes": (NEAR_TIED, np.ones(30), 10, {}),
    "spammers and attackers": (NEAR_TIED, mixed_crowd(30), 100, {}),
    "spammers and attackers, in turn": (NEAR_TIED, mixed_crowd(30), 100, {}),
    "15 judges' tastes, in turn": (NEAR_TIED, np.ones(15), 200, {"tastes": 0.5}),
    "15 judges' tastes": (NEAR_TIED, np.ones(15), 200, {"tastes": 0.5}),
    "100 judges' tastes": (NEAR_TIED, np.ones(100), 30, {"tastes": 0.5}),
    "15 prompts": (NEAR_TIED, np.ones(30), 100, {"prompts": 15}),
    "100 prompts": (NEAR_TIED, np.ones(30), 100, {"prompts": 100}),
    "all of these": (NEAR_TIED, mixed_crowd(30), 100, {"tastes": 0.5, "prompts": 30}),
}


def idle_alarms(name, draws):
    *crowd, world = CLEAN_LOGS[name]
    in_turn = name.endswith("in turn")
    logs = (
        with_idle_columns(rng, crowd_frame(rng, *crowd, **world), in_turn) for rng in seeded(draws)
    )
    return np.mean([bool(depends_on(log)) for log in logs])


def idle_columns():
    for name in CLEAN_LOGS:
        yield {"log": name, "warned": idle_alarms(name, 100)}
    logs = (faulty_log(rng, "coin tosses", 0, 3000) for rng in seeded(100))
    yield {"log": "coin tosses in a part", "warned": np.mean([bool(depends_on(x)) for x in logs])}


FAULTY_COLUMNS = {"worse lately": "created", "names showing": "anonymous", "time-outs": "error"}


def faulty_log(rng, fault, size, count):
    log = with_idle_columns(rng, crowd_frame(rng, SIX_ARMS, np.ones(30), count // 30))
    return with_fault(rng, log, fault, size, SIX_ARMS)


def faults():
    sizes = {"worse lately": (1, 1.5), "names showing": (1,), "time-outs": (0.7,)}
    for fault, column in FAULTY_COLUMNS.items():
        best = "m1" if fault == "worse lately" else "m0"
        for size in sizes[fault]:
            row = {"fault": fault, "size": size}
            for count in (1500, 6000):
                fits = [fd.fit(faulty_log(rng, fault, size, count)) for rng in seeded(50)]
                row[f"named in {count:,}"] = np.mean(
                    [column in model_of(f).depends_on for f in fits]
                )
                tops = [fit.arms.to_pylist()[0] for fit in fits]
                wrong = [top["rank_high"] == 1 and top["arm"] != best for top in tops]
                row[f"sure and wrong in {count:,}"] = np.mean(wrong)
            yield row


def public_columns():
    for name in (*LOGS, "llmfao_gpt4"):
        yield {"log": name, "depends on": ", ".join(depends_on(real_log(name)))}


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
        ours = fd.fit(votes, **PLAIN).arms.to_pandas().set_index("arm").score
        yield {"log": name, "largest difference": np.ptp(ours[list(votes.arms)] - theirs)}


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
        "fastduel, plain": lambda: fd.fit(frame, **PLAIN),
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


def cost_of_columns():
    """Read and fit a million votes with six idle columns, in turns with and without the check."""
    log = with_idle_columns(
        np.random.default_rng(0), frame_of(10**6, 200, 20_000).astype({"worker": int})
    )

    def unchecked(path):
        with (
            mock.patch("fastduel.fitting.procedure.find_dependences", return_value=[]),
            mock.patch("fastduel.readers.votes.groupings.clock_of", return_value=None),
        ):
            fd.fit(path)

    def processor_seconds(job):
        return timeit.timeit(lambda: job(path), timer=time.process_time, number=1)

    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(path := Path(folder, "votes.csv"), index=False)
        turns = [[processor_seconds(job) for job in (fd.fit, unchecked)] for _ in range(2)]
    checked, plain = np.min(turns, axis=0)
    yield {"seconds": checked, "without the check": plain, "added": checked / plain - 1}


if __name__ == "__main__":
    jobs = scale, false_alarms, campaigns, anchoring, held_out, verdicts, fans
    jobs += idle_columns, faults, public_columns, peers, speed, cost_of_columns
    checks = {job.__name__.replace("_", "-"): job for job in jobs}
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or checks:
        show(name, list(checks[name]()))
