"""What every plot takes, and how figures look on paper."""

import io
import itertools

import matplotlib.style
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import fastduel as fd
from fastduel.analysis.plots.lines import MOST_LINES
from fastduel.display.looks import look_at

AVERAGE, WEAK = "cumulative_average_regret", "cumulative_weak_regret"
MIXES = [f"mix(honest={1 - 2 * x:g},spammers={x},attackers={x})" for x in (0.1, 0.2, 0.25)]
SPEC = {
    "policies": ["ucb", "bs-un", "uniform"],
    "horizon": 30,
    "replicates": 4,
    "problem": {"arms": [3, 4], "evaluators": 4, "reliability": MIXES},
    "options": {"gamma": [0, 1, 50]},
}
# The oldest Matplotlib calls pyparsing by names that it has since deprecated.
without_warnings = pytest.mark.filterwarnings("error", r"ignore:'\w+' (argument is )?deprecated")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return fd.sweep(SPEC, tmp_path_factory.mktemp("sweep"))


@pytest.fixture(scope="module")
def plots(results):
    """Each of one panel, with a metric that is not its default."""
    point = results.filter(arms=3, reliability=MIXES[0])
    instance = point.instance(0)
    stops = fd.simulate(instance, "knockout:epsilon=0.5,delta=1", 200, 4)
    log = fd.trace(fd.BradleyTerry(4, 15), "uniform", 600)
    fit = fd.fit(fd.read_votes(log, winner="outcome", first_wins=1))
    return {
        "plot": lambda **k: point.plot(metric=WEAK, **k),
        "against": lambda **k: results.plot_against("gamma", WEAK, **k),
        "heatmap": lambda **k: results.filter(policy="ucb").plot_heatmap(
            "arms", "reliability", WEAK, **k
        ),
        "distribution": lambda **k: point.plot_distribution(WEAK, **k),
        "reliability": lambda **k: point.filter(gamma=1).plot_reliability(metric=WEAK, **k),
        "stopping": lambda **k: stops.plot_stopping("stopped_at", **k),
        "bound": lambda **k: fd.theory.plot_bound(
            instance, horizon=30, replicates=2, metric=WEAK, **k
        ),
        "arms": lambda log="", **k: fit.plot("rank", log=log[:1], **k),
        "evaluators": lambda **k: fit.plot_evaluators("position_bias", **k),
    }


NAMES = [
    "plot",
    "against",
    "heatmap",
    "distribution",
    "reliability",
    "stopping",
    "bound",
    "arms",
    "evaluators",
]


def overlap(texts):
    boxes = [text.get_window_extent() for text in texts if text.get_text() and text.get_visible()]
    return any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def look_of(line):
    return line.get_color(), line.get_linestyle(), line.get_marker(), line.get_fillstyle()


def looks(figure):
    return {line.get_label(): look_of(line) for line in figure.axes[0].lines}


@without_warnings
@pytest.mark.parametrize("name", NAMES)
def test_a_plot_draws_on_given_axes_with_log_scales_that_hold_its_data(plots, name):
    figure = Figure()
    spare, panel = figure.subplots(1, 2)
    assert plots[name](ax=panel, log="xy") is figure
    assert panel.has_data() and not spare.has_data()
    for axis, (low, high) in enumerate([panel.get_xlim(), sorted(panel.get_ylim())]):
        values = np.concatenate([[], *(line.get_xydata()[:, axis] for line in panel.lines)])
        assert (low <= values[values > 0]).all() and (values <= high).all()
        if (panel.get_xscale(), panel.get_yscale())[axis] == "log" and (values > 0).any():
            assert low > values[values > 0].min() / 3


@without_warnings
@pytest.mark.parametrize("name", NAMES)
def test_a_paper_figure_fits_a_column_legibly_with_truetype_fonts(plots, name):
    figure, pdf = plots[name](style="paper"), io.BytesIO()
    figure.savefig(pdf, format="pdf")
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()
    figure.savefig(io.BytesIO(), format="png", dpi=figure.dpi)
    drawn, panel = figure.get_tightbbox(), figure.axes[0]
    assert figure.get_figwidth() == 3.25 and drawn.x0 >= 0 and drawn.x1 <= 3.25
    assert (panel.bbox.size / figure.dpi > [1.2, 0.9]).all()
    assert min(text.get_fontsize() for text in panel.get_xticklabels()) >= 7
    assert not overlap(panel.get_xticklabels())
    assert matplotlib.rcParams["font.size"] == 10


def test_the_paper_style_serves_a_users_own_axes(results):
    pdf = io.BytesIO()
    with matplotlib.style.context("fastduel.paper"):
        figure = results.plot_against("arms", ax=Figure().subplots())
        figure.savefig(pdf, format="pdf")
    assert figure.get_figwidth() == 3.25 and b"/Type3" not in pdf.getvalue()


def test_all_looks_differ_in_colour_and_in_grey():
    every = [look_at(slot) for slot in range(MOST_LINES)]
    assert len({look["color"] for look in every}) == MOST_LINES
    assert len({(look["marker"], look["fillstyle"]) for look in every}) == MOST_LINES


def test_a_policy_keeps_its_look_across_runs_filters_and_plots(results):
    def run(*policies):
        return fd.simulate(fd.BradleyTerry(3), policies, 5, 2)

    first = looks(run("ucb", "uniform", "ucb:alpha=2").plot())
    second = looks(run("bs-k", "ucb:alpha=2", "uniform:label=Random", "ucb").plot_distribution())
    assert [second[name] for name in ("ucb", "Random", "ucb:alpha=2")] == list(first.values())
    whole = looks(results.plot_against("arms"))
    assert whole["ucb"] == first["ucb"] and len(set(whole.values())) == 5
    assert looks(results.filter(gamma=[1, 50]).plot_against("arms")).items() < whole.items()
    many = run(*(fd.Policy("uniform", label=f"u{n}") for n in range(MOST_LINES)))
    assert len({look[2:] for look in looks(many.plot()).values()}) == MOST_LINES
    assert looks(results.plot_against("arms", looks={"ucb": {"c": "red"}}))["ucb"][0] == "red"


def test_an_options_values_are_apart_unless_averaged_on_request(results):
    own = results.filter(policy="bs-un", reliability=MIXES[0])
    means = np.reshape(own.summary()[AVERAGE], (2, 3))
    assert_allclose([line.get_ydata() for line in own.plot_against("arms").axes[0].lines], means.T)
    (panel,) = own.plot_against("arms", average="gamma").axes
    assert_allclose(panel.lines[0].get_ydata(), means.mean(axis=1))
    assert "averaged over gamma" in panel.get_ylabel()
    panels = own.plot(metric=AVERAGE, overlay="gamma").axes
    assert_allclose([[line.get_ydata()[-1] for line in panel.lines] for panel in panels], means)
    maps = results.filter(policy="bs-un").plot_heatmap("arms", "reliability").axes[:-1]
    assert_allclose([panel.images[0].get_array()[0] for panel in maps], means.T)


def test_categories_are_points_with_students_intervals(results):
    own = results.filter(policy="ucb", arms=3)
    (panel,) = own.plot_against("reliability", names={MIXES[1]: "mixed"}).axes
    assert panel.lines[0].get_linestyle() == "None"
    assert panel.get_xticklabels()[1].get_text() == "mixed"
    widths = [np.ptp(segment[:, 1]) for segment in panel.collections[0].get_segments()]
    errors = own.summary()[f"{AVERAGE}_se"].to_numpy()
    assert_allclose(widths, 2 * stats.t.ppf(0.975, 3) * errors)


@without_warnings
def test_long_values_leave_the_panels_their_room(results):
    own = results.filter(gamma=1)
    for figure in (
        own.plot_heatmap("arms", "reliability"),
        own.plot_heatmap("reliability", "arms"),
        own.plot_against("arms", facet="reliability"),
        own.plot_against("arms", facet="reliability", style="paper"),
    ):
        figure.draw_without_rendering()
        panels = figure.axes[:3]
        assert all(panel.bbox.width > 0.2 * figure.bbox.width for panel in panels)
        assert not overlap(panel.title for panel in panels)
        assert not overlap(panels[0].get_xticklabels()) and not overlap(panels[0].get_yticklabels())


def test_very_long_labels_are_cut_and_still_told_apart():
    labels = ["x" * 2000 + middle + "x" * 2000 for middle in "ab"]
    results = fd.simulate(fd.BradleyTerry(3), [fd.Policy("ucb", label=one) for one in labels], 5, 2)
    figure = results.plot()
    assert figure.get_figwidth() < 14
    assert len({text.get_text() for text in figure.legends[0].get_texts()}) == 2


def test_mathematics_is_typeset_only_on_request(results):
    def legend(**keywords):
        figure = results.plot_against("arms", names={"ucb": r"$\alpha$ at 5$"}, **keywords)
        return figure.legends[0].get_texts()[0].get_text()

    assert legend() == r"\$\alpha\$ at 5\$"
    assert legend(math=True) == r"$\alpha$ at 5\$"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"ax": Figure().subplots()}, r"has 2 panels.*overlay=\['arms'\]"),
        ({"ax": Figure()}, "must be Matplotlib axes"),
        ({"ax": Figure().subplots(), "style": "paper"}, "plt.style.use"),
        ({"log": "z"}, "Choose from: x, y, xy"),
        ({"stile": "paper"}, "Did you mean 'style'"),
        ({"overlay": "gama"}, "Did you mean 'gamma'"),
        ({"looks": {"ucb": {"colour": "red"}}}, "the look of 'ucb'"),
        ({"names": {"ucb": r"$\nope$"}, "math": True}, "cannot typeset.*nope"),
    ],
)
def test_mistakes_are_named(results, keywords, message):
    with pytest.raises(fd.InputError, match=message):
        results.filter(reliability=MIXES[0]).plot(**keywords)
