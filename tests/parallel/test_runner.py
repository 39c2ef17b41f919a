import logging
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from map_files import BIN, CHROM, counts, write_cool

from tadloom import InputError, TadloomError
from tadloom.calling.methods import make_caller
from tadloom.io.maps.opener import open_map
from tadloom.parallel import Runner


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
    return pd.concat([tables["t"] for tables in runner.map(function, tasks, "Working")])


TASKS = {f"chr{number}": (number,) for number in range(5)}


def test_results_do_not_depend_on_where_they_run_and_workers_speak_once(caplog):
    expected = results(Runner(1), squares(), TASKS)
    with ThreadPoolExecutor(3) as executor:
        pd.testing.assert_frame_equal(results(threads := Runner(executor=executor), squares(), TASKS), expected)
    assert len(threads.notes) == len(TASKS)
    caplog.clear()
    pd.testing.assert_frame_equal(results(Runner(2), squares(), TASKS), expected)
    assert caplog.messages == ["the same words"]


def test_a_dead_worker_ends_the_run_and_names_its_chromosome():
    with pytest.raises(TadloomError, match=r"a worker died on chr9\. "):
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
        return {"t": pd.DataFrame({"number": [number], "name": pd.array([None], dtype="str")})}


def test_a_run_resumes_but_only_with_the_same_input_and_parameters(tmp_path):
    path, diary = write_cool(tmp_path / "m.cool", {CHROM: counts()}), tmp_path / "diary"

    def run(stop_after=None, resolution=BIN, **options):
        diary.write_text("")
        shared = open_map(path, resolution=resolution), make_caller("tadloom", **options)
        tables = Runner(1, checkpoint=tmp_path / "kept").map(
            Diary(diary), {f"c{n}": (n, *shared) for n in range(4)}, ""
        )
        table = pd.concat([next(tables)["t"] for _ in range(stop_after or 4)])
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
