import logging

from tadloom.cli import console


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
