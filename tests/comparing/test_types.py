"""The names of changes and of patterns."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadloom.comparing.change_types import classify
from tadloom.comparing.patterns import course_of, pattern_of


def types_of(picture, doubts=()):
    """One character for each edge: `|` shared, `+` gained, `-` lost."""
    marks = np.array(list(picture))
    positions = np.flatnonzero(marks != " ")
    gain_or_loss = (marks[positions] == "+").astype(int) - (marks[positions] == "-")
    return classify(positions, gain_or_loss, gain_or_loss == 0, np.array([-1, len(marks)]), np.array(doubts), 5)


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


def test_a_domain_with_an_unclear_boundary_is_not_said_to_be_split():
    assert types_of("|   +   |", doubts=[6])[0].tolist() == ["", "complex", ""]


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
    ("states", "course"),
    [
        ("-+++", ("early appearing", 0, 1)),
        ("?+++", ("unresolved", -1, -1)),
        ("++?+", ("highly common", -1, -1)),
        ("-?++", ("late appearing", 0, 2)),
        ("++?-", ("late disappearing", 1, 3)),
        ("-++-", ("dynamic", 0, 1)),
        ("????", ("unresolved", -1, -1)),
    ],
)
def test_a_pattern_needs_support_and_says_when_it_turns(states, course):
    assert course_of(np.array(["-?+".index(state) - 1 for state in states])) == course
