"""Which look a policy gets, and whether looks can be told apart."""

import itertools

import pytest
from matplotlib.colors import to_rgb

import fastduel as fd
from fastduel.analysis.plots.lines import _COMMON, _FOR_USERS, _SLOTS, MOST_LINES
from fastduel.display.looks import look_at
from fastduel.policies.catalogue import BUILT_IN
from tests.helpers.vision import colour_gaps, greys

WITH_FEATURES = (*_COMMON[15:], "uniform", "dts", "bs-ts")


def looks_of(*policies):
    lines = fd.simulate(fd.BradleyTerry(3), policies, 5, 2).plot().axes[0].lines
    return [(line.get_color(), line.get_marker(), line.get_fillstyle()) for line in lines]


def test_every_built_in_policy_has_a_look_that_no_other_gets():
    assert len({_SLOTS[name] for name in BUILT_IN} - set(_FOR_USERS)) == len(BUILT_IN)


def test_a_built_in_policy_keeps_its_look_with_options():
    assert looks_of("ucb:alpha=2", "uniform:alpha=3,label=Random") == looks_of("ucb", "uniform")


def test_variants_differ_and_the_plainest_keeps_the_look_in_any_order():
    variants = ["ucb:alpha=2", "ucb:label=zed", "ucb:alpha=3", "uniform:alpha=1"]
    found = looks_of(*variants)
    assert found[1::2] == looks_of("ucb", "uniform")
    assert len({look[0] for look in found}) == len({look[1:] for look in found}) == 4
    assert looks_of(*variants[::-1]) == found[::-1]
    assert looks_of("ucb:alpha=3", "ucb:alpha=2")[1] == found[1]


@pytest.mark.parametrize("names", [_COMMON[:15], WITH_FEATURES])
def test_policies_that_are_drawn_together_differ_to_every_eye_and_in_grey(names):
    looks = [look_at(_SLOTS[name]) for name in names]
    colours = [to_rgb(look["color"]) for look in looks]
    gaps, lightness = colour_gaps(colours), greys(colours)
    for one, other in itertools.combinations(range(len(names)), 2):
        assert gaps[one, other] >= 6, (names[one], names[other])
        if looks[one]["linestyle"] == looks[other]["linestyle"]:
            assert abs(lightness[one] - lightness[other]) >= 9, (names[one], names[other])


def test_no_two_colours_are_alike_to_any_eye():
    gaps = colour_gaps([to_rgb(look_at(slot)["color"]) for slot in range(MOST_LINES)])
    assert min(gaps[pair] for pair in itertools.combinations(range(MOST_LINES), 2)) >= 2.5
