"""The command as a process, when things go wrong around it."""

import logging
import os
import signal
import subprocess
import sys
import time

import pytest
from map_files import counts, save, tadloom_command, text, write_cool

import tadloom

# The command, with a pause on chr3 for as long as the file `hold` exists, so that a test can act at a known moment.
HELD_COMMAND = """
import pathlib, signal, time, tadloom.cli
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job inherits it ignored.
from tadloom.runs.study import Study
def held(region, function, *arguments):
    while region.chrom == "chr3" and pathlib.Path("hold").exists():
        pathlib.Path("waiting").touch()
        time.sleep(0.02)
    return function(region, *arguments)
over_regions = Study.over_regions
Study.over_regions = lambda study, *arguments, **options: over_regions(study, held, *arguments, **options)
tadloom.cli.main()
"""
# Under this limit Python would leave cut .pyc files in the install, which break every later run.
SMALL_DISK = """
import resource, sys
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def earlier(tmp_path):
    """A map, and the files of an earlier result in `out`."""
    write_cool(tmp_path / "m.cool", {f"chr{number}": counts(number) for number in (1, 2, 3)})
    return contents(tadloom.call(tmp_path / "m.cool", nproc=1).write(tmp_path / "out"))


def start(folder, *options, code=HELD_COMMAND):
    command = [sys.executable, "-c", code, "call", "m.cool", "-o", "out", "--force", *options]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True)


def test_ctrl_c_ends_all_workers_spares_the_earlier_result_and_resumes(tmp_path, earlier):
    (tmp_path / "hold").touch()
    with start(tmp_path, "-p", "2") as process:
        while process.poll() is None and not (
            (tmp_path / "waiting").exists() and len(list(tmp_path.glob(".out*/*"))) == 2
        ):
            time.sleep(0.05)
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGINT)
        stderr = process.communicate(timeout=30)[1]  # It returns only when the workers, which share stderr, are gone.
    ours = [line for line in stderr.splitlines() if "resource_tracker" not in line and "warnings.warn" not in line]
    assert (process.returncode, ours[-1]) == (130, "error: interrupted.")  # loky's tracker may speak after the exit.
    assert "Traceback" not in stderr and "resume" in stderr
    assert contents(tmp_path / "out") == earlier

    (tmp_path / "hold").unlink()
    with start(tmp_path, "-p", "1") as process:
        assert "2 of 3 parts are already done" in process.communicate()[1]
    assert contents(tmp_path / "out") == earlier
    assert not list(tmp_path.glob(".*"))


def test_a_run_on_several_processes_ends_quietly_with_the_same_files(tmp_path, earlier):
    with start(tmp_path, "-p", "2") as process:
        assert process.communicate()[1].splitlines()[-1] == "Wrote out"
    assert contents(tmp_path / "out") == earlier


def test_no_worker_outlives_a_killed_driver(tmp_path, earlier):
    (tmp_path / "hold").touch()
    with start(tmp_path, "-p", "2") as process:
        while process.poll() is None and not (tmp_path / "waiting").exists():
            time.sleep(0.05)
        process.kill()
        try:
            process.communicate(timeout=30)  # It returns only when the workers, which share stderr, are gone.
        finally:
            (tmp_path / "hold").unlink()
    assert process.returncode == -signal.SIGKILL


def test_a_full_disk_is_one_message_and_spares_the_earlier_result(tmp_path, earlier):
    with start(tmp_path, "-p", "1", code=SMALL_DISK + HELD_COMMAND) as process:
        stderr = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in stderr
    assert stderr.splitlines()[-1].startswith("error: could not write out")
    assert contents(tmp_path / "out") == earlier


def test_a_corrupt_input_spares_the_earlier_result(tmp_path, earlier):
    (tmp_path / "m.cool").write_bytes((tmp_path / "m.cool").read_bytes()[:9000])
    outcome = tadloom_command("call", tmp_path / "m.cool", "-o", tmp_path / "out", "--force")
    assert outcome.exit_code == 2 and "truncated or corrupt" in outcome.stderr
    assert contents(tmp_path / "out") == earlier


def test_the_output_is_checked_before_the_input(tmp_path, earlier):
    for output, cause in (("out", "already holds a result"), ("m.cool/x", "is not a folder")):
        outcome = tadloom_command("call", tmp_path / "absent.cool", "-o", tmp_path / output)
        assert outcome.exit_code == 2 and cause in outcome.stderr


def test_a_closed_terminal_leaves_no_temporary_file(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    save(tmp_path / "m.cool.txt", text(counts().tolist()))
    (tmp_path / "hold").touch()
    arguments = ["call", "m.cool.txt", "--chrom", "chr3", "-r", "50kb", "-o", "out"]
    code = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)" + HELD_COMMAND  # Tests may run under nohup.
    with subprocess.Popen([sys.executable, "-c", code, *arguments], cwd=tmp_path) as process:
        while process.poll() is None and not (tmp_path / "waiting").exists():
            time.sleep(0.05)
        assert list(scratch.iterdir())
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 130 and not list(scratch.iterdir())


@pytest.mark.parametrize("room", [3000, 60_000])
def test_simulate_on_a_full_disk_is_one_message(tmp_path, room):
    code = SMALL_DISK.replace("1000", str(room)) + "\nimport tadloom.cli; tadloom.cli.main()"
    command = [sys.executable, "-c", code, "simulate", "--length", "20Mb", "--contacts", "1e6", "-o", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith("error: could not write out")
    assert "Traceback" not in done.stderr and not list(tmp_path.iterdir())


KERNELS = """
from tadloom.compiled import kernel
@kernel
def twice(x): return 2 * x
@kernel
def outer(x): return twice(x)
print(outer(21), len(outer.stats.cache_hits))
"""


def test_no_fault_of_the_cache_of_kernels_ends_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    save(tmp_path / "script.py", KERNELS)

    def run(before=""):
        return subprocess.check_output([sys.executable, "-c", f"{before}\nimport script"], cwd=tmp_path)

    assert run(SMALL_DISK) == run() == b"42 0\n"
    for index in (tmp_path / "cache").rglob("*.nbi"):
        index.write_bytes(b"")
    assert (run(), run()) == (b"42 0\n", b"42 1\n")


def test_of_processes_that_start_together_one_compiles(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    save(tmp_path / "script.py", KERNELS)
    wait = "import sys, tadloom.compiled; print(flush=True); sys.stdin.read(); import script"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", wait], cwd=tmp_path, **pipes) for _ in range(2)]
    for step in (lambda each: each.stdout.readline(), lambda each: each.stdin.close()):
        list(map(step, processes))
    assert sorted((each.stdout.read(), each.wait()) for each in processes) == [(b"42 0\n", 0), (b"42 1\n", 0)]


def test_a_signal_ends_a_run_that_is_stuck_in_c_code():
    code = """
import itertools, tadloom.cli
tadloom.cli.GRACE_SECONDS = 0.3
tadloom.cli.tadloom = lambda **_: (print(flush=True), any(itertools.repeat(0)))
tadloom.cli.main()"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.terminate()
            assert b"did not respond" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


def test_every_warning_that_is_shown_is_in_the_record(tmp_path, monkeypatch):
    def call(**_):
        logging.getLogger("tadloom.anywhere").warning("take care")
        return tadloom.Result("call", {}, {"warnings": []})

    monkeypatch.setitem(vars(tadloom), "call", call)
    assert "warning: take care" in tadloom_command("call", "-o", tmp_path).stderr
    assert tadloom.load(tmp_path).run["warnings"] == ["take care"]
