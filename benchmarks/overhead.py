"""What the shortcuts cost where they cannot pay: whole commands with an empty cache, beside release 0.1.0.

Run with `make bench`, in a clone that has its history. The two releases run at the same time, on a core each. The check
fails where today's is more than 15 seconds slower.
"""

import io
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from watch import watch

ROOT, RELEASE, ALLOWED = Path(__file__).parents[1], "fb2fc69", 15
OWN = ROOT / "benchmarks/overhead_models.py"
CELLS = [
    ("normal-mixture", 30, 256),
    ("tanh-network --set hidden=20", 100, 8),
    (f"{ROOT}/experiments/own_model.py:Sine", 100, 4),
    (f"{OWN}:Logistic", 1200, 128),
    (f"{OWN}:Logistic", 3000, 4),
    (f"{OWN}:Softmax", 200, 64),
    (f"{OWN}:Linear", 2000, 32),
    (f"{OWN}:Truncated", 200, 64),
    (f"{OWN}:Process", 100, 64),
    (f"{OWN}:Mixture", 300, 16),
    (f"{OWN}:Relu", 500, 32),
    (f"{OWN}:Network", 2000, 8),
    (f"{OWN}:Network", 7000, 8),
    (f"{OWN}:Logistic --set dim=10", 7000, 1),
    (f"{OWN}:Process --set knots=10", 100, 128),
    (f"{OWN}:Process --set knots=24", 800, 1),
    (f"{OWN}:Grid", 200, 192),
    (f"{OWN}:Penalty", 50, 96),
    (f"{OWN}:Growth", 100, 512),
    (f"{OWN}:Covariance", 100, 4),
]


def seconds(source, flags):
    with tempfile.TemporaryDirectory() as cache:
        return watch(flags, cache, source).seconds


def main():
    archive = subprocess.run(["git", "archive", RELEASE, "simulate"], cwd=ROOT, capture_output=True, check=True)
    gaps = []
    with tempfile.TemporaryDirectory() as released, ThreadPoolExecutor(2) as pool:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(released, filter="data")
        for model, n, replications in CELLS:
            flags = f"--model {model} --n {n} --replications {replications} --workers 1"
            today, then = pool.map(seconds, (ROOT, released), (flags, flags))
            gaps.append(today - then)
            print(f"{today:5.0f} s, and {then:5.0f} s in 0.1.0: {Path(model).name}, {n=}, {replications=}", flush=True)
    return max(gaps) <= ALLOWED


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
