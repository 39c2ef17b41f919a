import logging
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from map_files import BIN, CHROM, counts, write_cool

from tadloom import InputError, TadloomError
from tadloom.calling.methods import make_caller
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.parallel import Outcome, Runner, available_cores


def squares():
    """A task that workers can receive without importing this file."""

    def square(number, *_):
        if number == -9:
            os.kill(os.getpid(), signal.SIGKILL)
        if number < 0:
            time.sleep(60)
        logging.getLogger("tadloom.task").warning("the same words")
        return {"t": pd.DataFrame({"square": [number**2], "name": [None if number else "NA"]})}

    return square


def results(runner, function, tasks):
    return runner.join(function, tasks, "Working").tables["t"]


TASKS = {f"chr{number}": (number,) for number in range(5)}


def test_results_do_not_depend_on_where_they_run_and_workers_speak_once(caplog):
    expected = results(Runner(1), squares(), TASKS)
    with ThreadPoolExecutor(3) as executor:
        pd.testing.assert_frame_equal(results(Runner(executor=executor), squares(), TASKS), expected)
    caplog.clear()
    pd.testing.assert_frame_equal(results(Runner(2), squares(), TASKS), expected)
    assert caplog.messages == ["the same words"]


def test_a_dead_worker_ends_the_run_and_names_the_chromosomes_under_way():
    with pytest.raises(TadloomError, match=r"a worker died on chr1 or chr9\. "):
        results(Runner(2), squares(), {"chr1": (-1,), "chr9": (-9,), "chr3": (3,)})


def test_one_place_to_run():
    with pytest.raises(InputError, match="--nproc and --scheduler"):
        Runner(2, scheduler="never used")


class Diary:
    """Where tasks note that they ran."""

    def __init__(self, path):
        self.path = str(path)

    def __call__(self, number, *_):
        with Path(self.path).open("a") as file:
            file.write(f"{number}\n")
        return {"t": pd.DataFrame({"number": [str(number)], "name": pd.array([None], dtype="str")})}


def test_a_run_resumes_but_only_with_the_same_input_and_parameters(tmp_path):
    path, diary = write_cool(tmp_path / "m.cool", {CHROM: counts()}), tmp_path / "diary"

    def run(stop_after=None, resolution=BIN, **options):
        diary.write_text("")
        shared = open_map(path, resolution=resolution), make_caller("tadloom", **options)
        tables = Runner(1, checkpoint=tmp_path / "kept").map(
            Diary(diary), {f"c{n}": (n, *shared) for n in range(4)}, ""
        )
        table = pd.concat([next(tables).tables["t"] for _ in range(stop_after or 4)])
        return table, diary.read_text().split()

    assert run(stop_after=2)[1] == ["0", "1"]
    resumed, done = run()
    assert done == ["2", "3"]
    fresh, done = run(min_score=0.9)
    assert len(done) == 4
    pd.testing.assert_frame_equal(resumed, fresh)
    assert len(run(resolution=2 * BIN)[1]) == 4
    for kept in (tmp_path / "kept").iterdir():
        kept.write_bytes(kept.read_bytes()[:-30])
    assert len(run()[1]) == 4
    write_cool(path, {CHROM: counts(seed=1)})
    assert len(run()[1]) == 4


def speak(number):
    columns = {"t": {"name": np.array([None, "x"][2 - number :], dtype=object), "n": np.arange(number)}}
    return Outcome({}, {"a": np.full((number, 2), number)}, [f"word {number}"], [{"bins": number}], "why", columns)


def test_all_that_a_task_returns_is_joined_and_survives_a_resume(tmp_path):
    runner = Runner(1, checkpoint=tmp_path)
    for _ in ("fresh", "resumed"):
        joined = Outcome.joined(parts := list(runner.map(speak, {"one": (1,), "two": (2,)}, "")))
        assert joined.arrays["a"].tolist() == [[1, 1], [2, 2], [2, 2]]
        pd.testing.assert_frame_equal(joined.tables["t"], pd.DataFrame({"name": ["x", None, "x"], "n": [0, 0, 1]}))
        assert (joined.warnings, joined.masked) == (["word 1", "word 2"], [{"bins": 1}, {"bins": 2}])
        assert [part.skipped for part in parts] == ["why", "why"]
        assert len(list(tmp_path.iterdir())) == 2


def test_small_regions_run_and_are_kept_in_batches(tmp_path):
    def work(region):
        return Outcome(skipped="odd") if region.end % 2 else Outcome(columns={"t": {"end": np.array([region.end])}})

    ends = [10**6, *range(100, 1100), 10**6 + 2]
    tasks = {f"s{end}": (Region(f"s{end}", 0, end),) for end in ends}
    joined = Runner(1).join(work, tasks, "")
    assert joined.tables["t"].end.tolist() == [end for end in ends if end % 2 == 0]
    assert joined.skips == {f"s{end}": "odd" for end in ends if end % 2}
    for _ in ("fresh", "resumed"):
        assert len(results(Runner(1, checkpoint=tmp_path / "kept"), Diary(tmp_path / "diary"), tasks)) == len(ends)
        assert len((tmp_path / "diary").read_text().splitlines()) == len(ends)
    assert 3 < len(list((tmp_path / "kept").iterdir())) < 60


def test_a_batch_job_limits_the_cores(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    for granted, cores in (("4", 4), ("128", 64), ("", 64)):
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
        assert available_cores() == cores
