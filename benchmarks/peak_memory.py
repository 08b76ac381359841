"""Imports nothing heavy, so that a measured process can use it."""

import re
from pathlib import Path


def peak_megabytes() -> int:
    """Of this process, on Linux. `resource` would count the parent's peak too."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1000
