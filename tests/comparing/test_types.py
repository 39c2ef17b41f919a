"""The names of changes and of patterns."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadloom.comparing.change_types import classify
from tadloom.comparing.patterns import pattern_of, supported_pattern


def types_of(picture):
    """One character for each edge: `|` shared, `+` gained, `-` lost."""
    marks = np.array(list(picture))
    positions = np.flatnonzero(marks != " ")
    gain_or_loss = (marks[positions] == "+").astype(int) - (marks[positions] == "-")
    return classify(positions, gain_or_loss, gain_or_loss == 0, np.array([-1, len(marks)]), 5)


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        ("|   +   |", ["split"]),
        ("|   -   |", ["merge"]),
        ("|  +  +  |", ["split", "split"]),
        ("|  -    +  |", ["shifted", "shifted"]),
        ("|  -     +  |", ["complex", "complex"]),
        ("|  -   |   +  |", ["merge", "split"]),
        ("|  +   -  +  |", ["complex", "shifted", "shifted"]),
    ],
)
def test_types_follow_the_paper(picture, expected):
    assert [kind for kind in types_of(picture)[0] if kind] == expected


def test_a_split_names_the_whole_and_its_parts():
    assert types_of("|   +   |  |")[1] == {1: ((0, 8), [(0, 4), (4, 8)])}


@given(st.text(" |+-", max_size=40))
def test_swapping_conditions_swaps_split_and_merge(picture):
    types, families = types_of(picture)
    swapped_types, swapped_families = types_of(picture.translate(str.maketrans("+-", "-+")))
    assert [{"split": "merge", "merge": "split"}.get(kind, kind) for kind in types] == swapped_types.tolist()
    assert families == swapped_families
    assert [kind == "" for kind in types] == [mark == "|" for mark in picture.replace(" ", "")]


def test_four_points_give_the_papers_table():
    table = {
        "highly common": ["1111", "1011", "1101"],
        "early appearing": ["0111"],
        "early disappearing": ["1000"],
        "late appearing": ["0011", "0001"],
        "late disappearing": ["1100", "1110"],
        "unresolved": ["0000"],
    }
    listed = {states: pattern for pattern, cases in table.items() for states in cases}
    for states in map("".join, product("01", repeat=4)):
        assert pattern_of([state == "1" for state in states]) == listed.get(states, "dynamic")


@pytest.mark.parametrize(
    ("states", "pattern"),
    [
        ("01", "early appearing"),
        ("11", "highly common"),
        ("001", "late appearing"),
        ("101", "dynamic"),
        ("110000", "early disappearing"),
        ("111000", "late disappearing"),
    ],
)
def test_other_numbers_of_points(states, pattern):
    assert pattern_of([state == "1" for state in states]) == pattern


@pytest.mark.parametrize(
    ("strength", "error", "changed", "pattern"),
    [
        ([0, 1, 1, 1], 0.05, True, "early appearing"),
        ([0, 1, 1, 1], 0.05, False, "unresolved"),
        ([1.2, 1.4, 1.7, 2], 0.05, True, "highly common"),
        ([0.4, 0.7, 1.5, 2], 0.05, True, "late appearing"),
        ([0, 0.5, 1, 1], [0.05, 0.6, 0.05, 0.05], True, "unresolved"),
        ([0.52, 0.48, 0.48, 1], 0.05, True, "unresolved"),
        ([0, 0.1, 0, 0.1], 0.05, False, "unresolved"),
    ],
)
def test_a_pattern_needs_support(strength, error, changed, pattern):
    assert supported_pattern(np.array(strength), np.broadcast_to(error, 4), changed) == pattern
