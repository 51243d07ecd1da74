"""The command as a program among others: pipes, full disks and encodings; and the values in its tables and flags."""

import io
import os
import subprocess
import time
from pathlib import Path

import pytest
from conftest import COMMAND
from hypothesis import example, given
from hypothesis import strategies as st

import simulate
from simulate import InputError
from simulate.cli import flags
from simulate.storage import tables

SMALL_RUN = "run --dim 2 --n 10 --replications 2 --sampler exact --workers 1 --out"


def round_trip(values):
    content = b"".join(tables.encode({"row": row, "value": value} for row, value in enumerate(values)))
    return tables.decode(io.BytesIO(content))["value"].tolist()


@pytest.mark.parametrize(
    "text", ["007", "1e3", "1E 3", "NA", "True", "false", "nan", "Infinity", " 5 ", ".5", "5.", "'007", "''1", "a\rb"]
)
def test_text_that_looks_like_a_value_loads_as_text(text):
    assert round_trip([text]) == [text]


@given(st.lists(st.text("0123456789.eE+-' \n,\"dx_", min_size=1, max_size=4), min_size=1, max_size=3))
def test_any_text_comes_back(texts):
    assert round_trip(texts) == texts


@given(st.lists(st.floats(allow_nan=False), min_size=1))
@example([0.1 + 0.2, 5e-324, 1.7976931348623157e308, 0.9190757334743603])
def test_numbers_come_back_to_the_last_bit(values):
    assert round_trip(values) == values


@pytest.mark.parametrize(
    "text", ["0:1e999999:1", "0:1:1e-999999", "-9e999999:9e999999", "0:1e999999:1e-999999", "0:1e99999999999999999999"]
)
def test_a_huge_range_is_refused_at_once(text):
    start = time.process_time()
    with pytest.raises(InputError, match="distance = "):
        flags.sweep("distance", text)
    assert time.process_time() - start < 0.5


def test_a_value_that_toml_chokes_on_is_left_to_validation():
    assert flags.value("9" * 5000) == float("inf")
    assert flags.value("[" * 5000) == "[" * 5000


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(("arguments", "status"), [("--help", 0), ("theory --dim 2", 0), ("theory --distance 2:1", 2)])
def test_a_closed_pipe_leaves_the_status_alone(closed_pipe, arguments, status):
    assert subprocess.run([*COMMAND, *arguments.split()], stdout=closed_pipe, stderr=closed_pipe).returncode == status


def test_a_run_finishes_with_nobody_reading(closed_pipe, tmp_path):
    done = subprocess.run([*COMMAND, *SMALL_RUN.split(), tmp_path], stdout=closed_pipe, stderr=closed_pipe)
    assert (done.returncode, len(simulate.load(tmp_path).summary)) == (0, 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", ["--help", "theory --dim 2"])
def test_a_full_stdout_is_one_line(arguments):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*COMMAND, *arguments.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (3, "error: cannot write to standard output: No space left on device\n")


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(("arguments", "status"), [("run --help", 0), ("theory --distance 2:1", 2)])
def test_a_narrow_encoding_gets_symbols_spelled_out(encoding, arguments, status):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([*COMMAND, *arguments.split()], capture_output=True, env=environment)
    assert done.returncode == status
    assert (b"start <= stop" in done.stderr) if status else (b"b0" in done.stdout and b"Traceback" not in done.stderr)
