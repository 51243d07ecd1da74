"""The same bytes however a run is spread, killed or resumed. These tests start and kill real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from conftest import COMMAND, command, tables, words

import simulate

pytestmark = pytest.mark.slow

RUN = "run --dim 2 --distance 0,3 --n 30,300 --target-se 0.005"


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def blocks(folder):
    return sorted(folder.glob("blocks/*/*.npz"))


def gone(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


def workers_of(process):
    return [child for child in process.children() if "LokyProcess" in " ".join(child.cmdline())]


@contextmanager
def started(*arguments):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with psutil.Popen(words(*arguments), **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def running(folder, flags="", until=1):
    """A run that has saved `until` blocks and goes on."""
    with started(*COMMAND, RUN, flags, "--out", folder) as process:
        wait_for(lambda: len(blocks(folder)) >= until and (folder / "blocks").exists())
        yield process


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one worker")
    assert command(RUN, "--workers 1 --out", folder).returncode == 0
    assert len(blocks(folder)) > 30
    return tables(folder)


def test_a_killed_worker_changes_nothing_and_no_port_is_open(tmp_path, expected):
    with running(tmp_path, "--workers 2", until=3) as process:
        assert not any(member.net_connections("inet") for member in [process, *process.children(recursive=True)])
        first, _ = workers_of(process)
        first.kill()
        assert process.wait(120) == 0
        assert "Traceback" not in process.stderr.read()
    assert tables(tmp_path) == expected


def test_kills_at_several_moments_and_damaged_blocks_change_nothing(tmp_path, expected):
    for until in (0, 1, 9, 20):
        with running(tmp_path, until=until) as process:
            children = process.children(recursive=True)
            process.kill()
            wait_for(lambda children=children: gone(children), 5)
    truncated, emptied, misplaced, *kept = blocks(tmp_path)
    truncated.write_bytes(truncated.read_bytes()[:-200])
    emptied.write_bytes(b"")
    misplaced.write_bytes(kept[-1].read_bytes())
    times = [path.stat().st_mtime_ns for path in kept]
    assert command(RUN, "--out", tmp_path).returncode == 0
    assert tables(tmp_path) == expected
    assert [path.stat().st_mtime_ns for path in kept] == times


def test_ctrl_c_stops_at_once_and_a_second_run_is_refused(tmp_path, expected):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on its deafness to it
    with running(tmp_path) as process:
        process.suspend()
        second = command(RUN, "--overwrite --out", tmp_path)
        process.resume()
        children = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(10) == 130
        message = process.stderr.read()
    assert (second.returncode, "in use" in second.stderr) == (2, True)
    assert "the same command goes on" in message
    assert "Traceback" not in message
    wait_for(lambda: gone(children), 5)
    assert command(RUN, "--out", tmp_path).returncode == 0
    assert tables(tmp_path) == expected


def test_a_failing_write_keeps_the_old_tables_and_a_tighter_target_reuses_blocks(tmp_path, expected):
    assert command(RUN, "--target-se 0.1 --out", tmp_path).returncode == 0
    old, times = tables(tmp_path), {path: path.stat().st_mtime_ns for path in blocks(tmp_path)}
    for limit in (10, 200):  # in 512 bytes: too small for a block; and then only for replications.csv
        line = ["sh", "-c", f'ulimit -f {limit} && exec "$@"', "sh", *COMMAND, *words(RUN, "--out", tmp_path)]
        failed = subprocess.run(line, capture_output=True, text=True, timeout=300)
        assert (failed.returncode, "cannot write" in failed.stderr, "Traceback" in failed.stderr) == (3, True, False)
        assert tables(tmp_path) == old
    assert command(RUN, "--out", tmp_path).returncode == 0
    assert tables(tmp_path) == expected
    assert {path: path.stat().st_mtime_ns for path in times} == times


@contextmanager
def dask_cluster(folder):
    """A scheduler and two workers on loopback, in a folder of their own."""
    file, dask = folder / "scheduler.json", ["env", "-C", folder, sys.executable, "-m", "dask"]
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file"
    worker = [*dask, "worker --nthreads 1 --no-nanny", local, file]
    with started(*dask, "scheduler --port 0", local, file) as scheduler, started(*worker) as first, started(*worker):
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], first, scheduler


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("cluster")) as (address, first, _):
        yield address, first


def test_dask_gives_the_same_bytes_with_a_worker_killed_midway(tmp_path, expected, cluster):
    address, first = cluster
    with running(tmp_path, f"--scheduler {address}", until=10) as process:
        assert not workers_of(process)
        first.kill()
        assert process.wait(120) == 0
    assert tables(tmp_path) == expected


def test_a_client_runs_a_model_whose_file_the_workers_cannot_see(tmp_path, cluster):
    from conftest import ROOT
    from distributed import Client

    (tmp_path / "mine.py").write_text(
        (ROOT / "experiments/own_model.py").read_text() + "\n__import__('os').remove(__file__)"
    )
    options = {"n": 20, "replications": 4, "progress": False}
    with Client(cluster[0], set_as_default=False) as client:
        remote = simulate.run(model=f"{tmp_path}/mine.py:Sine", scheduler=client, out=tmp_path / "remote", **options)
    simulate.run(model=f"{ROOT}/experiments/own_model.py:Sine", out=tmp_path / "local", **options)
    assert remote.failed == 0
    assert tables(tmp_path / "remote")["replications.csv"] == tables(tmp_path / "local")["replications.csv"]


def test_a_small_run_starts_one_worker(tmp_path):
    with started(*COMMAND, "run --n 10 --replications 8 --sampler exact --workers 4 --out", tmp_path) as process:
        wait_for(lambda: blocks(tmp_path))
        assert len(workers_of(process)) == 1


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import simulate\nprint(len(simulate.run(n=10, replications=128, sampler='exact', workers=2).replications))"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stdout == "128\n"
    assert (tmp_path / "results/run/summary.csv").exists()


def test_a_lost_scheduler_is_one_line_and_keeps_the_blocks(tmp_path):
    with (
        dask_cluster(tmp_path) as (address, _, scheduler),
        running(tmp_path / "out", f"--scheduler {address}") as process,
    ):
        scheduler.kill()
        assert process.wait(120) == 3
        message = process.stderr.read()
    assert ("Traceback" in message, "the same command goes on" in message) == (False, True), message
    assert blocks(tmp_path / "out")


def test_a_worker_that_grows_by_as_much_as_one_model_takes_is_kept():
    from simulate.runner.executors import executor

    def grow():
        sys.held = b"x" * 450_000_000
        time.sleep(1.1)  # loky looks once a second

    with executor(1) as pool:
        first = pool.submit(os.getpid).result()
        pool.submit(grow).result()
        assert pool.submit(os.getpid).result() == first
