import inspect
import logging

import click
import pandas as pd
import pytest
from map_files import tadloom_command
from release import python_interface

import tadloom
from tadloom.cli import console, options

FUNCTIONS = [name for name in tadloom.__all__ if inspect.isfunction(getattr(tadloom, name))]


def test_a_short_step_has_one_line_in_a_log_and_a_long_one_more(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(console.time, "monotonic", lambda: now)
    with console.showing_log():
        for doing, seconds in (("Sampling depths", 1), ("Sampling depths", 1), ("Measuring", 60)):
            now += 60
            for done in range(3):
                logging.getLogger("tadloom").debug(doing, extra={"progress": (done, 2)})
                now += seconds
    assert capsys.readouterr().err.splitlines() == ["Sampling depths: 2 of 2", "Measuring: 1 of 2", "Measuring: 2 of 2"]


def test_the_source_gives_the_parameters_that_python_sees():
    interface = python_interface()
    for name in FUNCTIONS:
        assert [each.name for each in options.parameters(name)] == list(interface[name])


@pytest.fixture
def received(monkeypatch):
    """The arguments with which a command called its function."""
    seen = {}

    def function(*arguments, **given):
        seen.update(given, arguments=arguments, checkpoint=None)
        run = {"warnings": [], "findings": ["Much changed.", "Little else."]}
        return tadloom.Result("any", {"best": pd.DataFrame({"a": [1]}), "rest": pd.DataFrame()}, run)

    for name in ("compare", "enrich_peaks"):
        monkeypatch.setitem(vars(tadloom), name, function)
    return seen


def test_a_command_passes_on_what_was_given_in_its_type(received, tmp_path):
    line = "compare --region 1 A --region 2 B --sets x y --fdr 0.1 --log-gaps --method TADCompare -r 25kb -o"
    tadloom_command(*line.split(), tmp_path)
    assert received == {
        "arguments": ("A", "B"),
        "region": ("1", "2"),
        "sets": ("x", "y"),
        "fdr": 0.1,
        "log_gaps": True,
        "method": "tadcompare",
        "resolution": "25kb",
        "checkpoint": None,
    }
    assert tadloom_command("compare", "A", "B", "C", "-o", tmp_path / "other").exit_code == click.UsageError.exit_code


def test_a_command_ends_with_its_findings_and_the_file_to_open(received, tmp_path):
    lines = tadloom_command("enrich", "peaks", "calls", "-o", tmp_path).output.splitlines()
    assert lines[-3:] == ["Much changed.", "Little else.", f"Open {tmp_path / 'best.tsv'}"]
