"""Creates .venv if need be and installs the project into it: python scripts/install.py [EXTRA]."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_TORCH = "torch==2.13.0+cpu"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def succeeds(*arguments: str, quiet: bool = False, python: Path = PYTHON) -> bool:
    return subprocess.run([python, *arguments], cwd=ROOT, capture_output=quiet, check=False).returncode == 0


def install_cpu_torch(python: Path = PYTHON) -> None:
    """On Linux, PyPI's torch brings gigabytes of CUDA, which are of no use without an NVIDIA GPU."""
    if (
        sys.platform != "linux"
        or shutil.which("nvidia-smi")
        or succeeds("-m", "pip", "show", "torch", quiet=True, python=python)
    ):
        return
    print("No NVIDIA GPU found: installing the CPU build of torch.", flush=True)
    for source in ([], ["--index-url", CPU_INDEX]):
        if succeeds(
            "-m", "pip", "install", "--no-deps", "--retries", "1", CPU_TORCH, *source, quiet=True, python=python
        ):
            return
    print("The CPU build is out of reach, so the default build will be installed.", flush=True)


def made_by_another_python() -> bool:
    if succeeds("-c", f"import sys; sys.exit(sys.version_info[:2] != {sys.version_info[:2]})", quiet=True):
        return False
    print(f".venv belongs to another Python. Making it again with {platform.python_version()}.", flush=True)
    return True


def main(extras: list[str]) -> int:
    if sys.version_info < (3, 10):  # noqa: UP036
        print("CORTEX needs Python 3.10 or newer. Name one with: make run PYTHON=python3.12", file=sys.stderr)
        return 1
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        print("CORTEX needs torch 2.8 or newer, which has no build for Intel Macs.", file=sys.stderr)
        return 1
    if not PYTHON.exists() or made_by_another_python():
        venv.create(ROOT / ".venv", clear=True, with_pip=True, symlinks=os.name != "nt")
    if not succeeds("-m", "pip", "--version", quiet=True):
        succeeds("-m", "ensurepip")
    install_cpu_torch()
    print("Installing into .venv. The first time takes a few minutes.", flush=True)
    return not succeeds("-m", "pip", "install", "--quiet", "--editable", f".[{','.join(extras)}]" if extras else ".")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
