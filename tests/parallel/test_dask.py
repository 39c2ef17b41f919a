"""A real scheduler and two worker processes, on loopback."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client
from map_files import counts, tadloom_command, write_cool

import tadloom

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """A client, and the workers' processes by their ids."""
    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOCAL, "--scheduler-file", "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".") for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_results_equal_the_local_ones_also_when_a_worker_is_killed(cluster, tmp_path):
    client, workers = cluster
    path = write_cool(tmp_path / "m.cool", {f"chr{number}": counts(number) for number in range(1, 13)})
    local = tadloom.call(path, nproc=1)

    with ThreadPoolExecutor(1) as background:
        running = background.submit(tadloom.call, path, executor=client)
        while not all(client.processing().values()):
            assert not running.done()
            time.sleep(0.01)
        workers[0].kill()
        survived = running.result(timeout=120)
    assert len(client.nthreads()) == 1

    address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
    assert tadloom_command("call", path, "--scheduler", address, "-o", tmp_path / "out").exit_code == 0
    for name, table in local.tables.items():
        pd.testing.assert_frame_equal(survived.tables[name], table, check_exact=True)
        pd.testing.assert_frame_equal(tadloom.load(tmp_path / "out").tables[name], table, rtol=5e-6, atol=0)
