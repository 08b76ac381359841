import os
import subprocess
import sys

from conftest import ROOT


def test_the_cuda_paths_keep_cudas_device_rules():
    """In a process of its own, since libraries remember that they have seen a card."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "pretend_cuda", "tests/models/cuda_cases.py"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout[-8000:]
