import fastduel as fd


def rounds_of(problem, policy, horizon, **options):
    """Return every round of a run, so that a loop over them cannot pass by checking none."""
    rounds = fd.trace(problem, policy, horizon, **options).to_pylist()
    assert len(rounds) == horizon
    return rounds
