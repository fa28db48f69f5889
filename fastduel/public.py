"""The public names, which `fastduel` itself hands out on first use."""

import fastduel.plugin as plugin
import fastduel.theory as theory
from fastduel.agent.agent import Agent
from fastduel.agent.leaderboard import Leaderboard
from fastduel.analysis.results import Results
from fastduel.api import join, load, plan_sweep, simulate, sweep, trace
from fastduel.display.tables import format_table
from fastduel.estimators.formulas import (
    confidence_radius,
    estimate_jointly,
    estimate_preferences,
    estimate_reliability,
)
from fastduel.fitting.api import Replay, fit
from fastduel.fitting.plan import VotePlan
from fastduel.fitting.result import Fit
from fastduel.paper import reproduce
from fastduel.policies.policy import Policy
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Beta, Mixture
from fastduel.problems.generated import Generated
from fastduel.problems.instance import Instance
from fastduel.problems.linear import Linear
from fastduel.problems.phases import Phases
from fastduel.problems.problem import Instances
from fastduel.problems.random_arms import BradleyTerry, Intransitive, Mallows, Submatrix
from fastduel.problems.table1 import table1_instance
from fastduel.readers.matrix import Matrix
from fastduel.readers.matrix_file import read_matrix
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.reader import read_votes
from fastduel.support.checks import InputError

__all__ = [
    "Agent",
    "Arrivals",
    "Beta",
    "BradleyTerry",
    "Fit",
    "Generated",
    "InputError",
    "Instance",
    "Instances",
    "Intransitive",
    "Leaderboard",
    "Linear",
    "Mallows",
    "Matrix",
    "Mixture",
    "Phases",
    "Policy",
    "Replay",
    "Results",
    "Submatrix",
    "VotePlan",
    "Votes",
    "confidence_radius",
    "estimate_jointly",
    "estimate_preferences",
    "estimate_reliability",
    "fit",
    "format_table",
    "join",
    "load",
    "plan_sweep",
    "plugin",
    "read_matrix",
    "read_votes",
    "reproduce",
    "simulate",
    "sweep",
    "table1_instance",
    "theory",
    "trace",
]
