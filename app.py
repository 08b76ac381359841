"""Starts the app with the systems and datasets of cortex.yaml. This is the entry point on Hugging Face Spaces."""

import os
import sys
from pathlib import Path

if os.environ.get("SPACES_ZERO_GPU"):
    import spaces  # noqa: F401  (must come before torch)

from cortex import CortexError
from cortex.data.app_config import AppConfig
from cortex.garbage_collection import collector_paused

with collector_paused():
    import torch  # noqa: F401  (here, where the collector is paused)

    from webapp.server import serve

if __name__ == "__main__":
    try:
        serve(AppConfig.read(Path(os.environ.get("CORTEX_CONFIG") or Path(__file__).with_name("cortex.yaml"))))
    except CortexError as error:
        print(f"cortex: {error}", file=sys.stderr)
        sys.exit(2)
