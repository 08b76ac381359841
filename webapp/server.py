"""Builds the Gradio app and serves it."""

from __future__ import annotations

import gc
import ipaddress
import itertools
import json
import os
import sys
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import anyio
import gradio as gr
from starlette.responses import FileResponse
from starlette.routing import Route

from cortex.data.app_config import AppConfig
from cortex.encoders.devices import on_accelerator, on_zero_gpu, pick_device
from cortex.errors import CortexError
from cortex.export.html.plots import PLOTLY_JS
from cortex.files import bundled_systems
from cortex.garbage_collection import return_free_memory
from cortex.systems.options import RunOptions
from webapp.framework.component import component
from webapp.hosting.api import add_routes
from webapp.hosting.space import gpu_systems_to_load, on_space
from webapp.hosting.uploads import KEEP_SECONDS, MAX_UPLOAD_MB
from webapp.rater import rater_routes
from webapp.site import SITE, respond
from webapp.workspace import Policy, Workspace

ZERO_GPU_SCRIPT = Path(__file__).parent / "static" / "zero_gpu.js"
QUEUE_SIZE, WORKERS = 64, 4
SWEEP_SECONDS = 600  # between two searches for expired uploads
TRIM_EVERY = 40  # requests
# A model gives up the GIL at each of its steps, and by default waits 5 ms for it behind a page being drawn.
SWITCH_SECONDS = 0.0003
# Gradio keeps each session's last answer, images and all, for 10,000 sessions. Ours hold no state.
SESSIONS_KEPT = 32
# Even with analytics off, it logs each request and summarises the whole log in pandas after every one.
NO_REQUEST_LOG = {"GRADIO_ANALYTICS_MAX_EVENTS": "1", "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(2**62)}


@dataclass(frozen=True)
class Serving:
    host: str | None = None
    port: int | None = None
    share: bool = False
    login: str | None = None  # USER:PASSWORD
    trusted: bool = False

    @property
    def address(self) -> str:
        return self.host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space() else "127.0.0.1")

    @property
    def public_link(self) -> bool:
        return self.share or os.environ.get("GRADIO_SHARE", "").lower() == "true"

    @property
    def policy(self) -> Policy:
        if self.login and not all(self.login.partition(":")):
            raise CortexError("--login: expected USER:PASSWORD.")
        if self.trusted and not self.login:
            raise CortexError("--trusted lets visitors read this machine's files, so it needs --login USER:PASSWORD.")
        shared = on_space() or self.public_link or not _is_loopback(self.address)
        return Policy(shared, hosted=shared and not self.trusted)


class PageRequests:
    """Answers WORKERS requests at once, lets QUEUE_SIZE wait, and tells any others to try again."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._numbers = itertools.count(1)
        self._admitted = 0  # counted here, because the limiter learns of a request only after others may have come

    @cached_property
    def _workers(self) -> anyio.CapacityLimiter:
        return anyio.CapacityLimiter(WORKERS)  # on the server's own event loop

    async def answer(self, sent: str) -> dict[str, Any]:
        if self._admitted >= WORKERS + QUEUE_SIZE:
            return {"busy": True}
        self._admitted += 1
        try:
            return await anyio.to_thread.run_sync(self._respond, sent, limiter=self._workers)
        finally:
            self._admitted -= 1

    def _respond(self, sent: str) -> dict[str, Any]:
        if next(self._numbers) % TRIM_EVERY == 0:
            return_free_memory()
        return respond(self.workspace, _parsed(sent))


def build(workspace: Workspace) -> gr.Blocks:
    requests = PageRequests(workspace)

    # Called directly, and not through Gradio's queue, whose stream is slower and reloads the page when it breaks.
    async def answer(sent: str) -> dict[str, Any]:
        return await requests.answer(sent)

    for name, value in NO_REQUEST_LOG.items():
        os.environ.setdefault(name, value)
    expiry = (SWEEP_SECONDS, KEEP_SECONDS) if workspace.policy.shared else None
    with gr.Blocks(title="CORTEX", analytics_enabled=False, fill_width=True, delete_cache=expiry) as app:
        component(SITE, answer, MAX_UPLOAD_MB, [ZERO_GPU_SCRIPT] if on_zero_gpu() else [])
        add_routes(workspace)
    return app.queue(max_size=QUEUE_SIZE, default_concurrency_limit=WORKERS, api_open=False)


def routes(workspace: Workspace) -> list[Route]:
    """Those beside Gradio's own."""
    plotly = Route("/plotly.min.js", lambda _: FileResponse(PLOTLY_JS, headers={"Cache-Control": "max-age=86400"}))
    return [*rater_routes(workspace), plotly]


def open_workspace(contents: AppConfig, serving: Serving, options: RunOptions) -> Workspace:
    options = replace(options, device=options.device or os.environ.get("CORTEX_DEVICE") or contents.device)
    device = pick_device(options.device)
    workspace = Workspace(contents, options, serving.policy)
    for spec in gpu_systems_to_load(contents.gpu_systems, device):
        workspace.catalog.offer(spec, options, at_start=True)
    on_accelerator(int)  # ZeroGPU reports a start only if some GPU function was declared before the launch
    return workspace


def serve(contents: AppConfig, serving: Serving | None = None, options: RunOptions | None = None) -> None:
    serving = serving or Serving()
    serving = replace(serving, login=serving.login or os.environ.get("CORTEX_LOGIN"))
    gc.freeze()  # the libraries' million objects never die, and scanning them stalls a request now and then
    sys.setswitchinterval(SWITCH_SECONDS)
    workspace = open_workspace(contents, serving, options or RunOptions())
    app = build(workspace)
    if not contents.systems or set(contents.systems) <= set(bundled_systems()):
        first_page = {"command": "follow_link"}
        threading.Thread(target=respond, args=(workspace, first_page)).start()  # loads the models while Gradio starts
    user, _, password = (serving.login or "").partition(":")
    try:
        app.launch(
            server_name=serving.address,
            server_port=serving.port,
            share=serving.public_link,
            auth=(user, password) if serving.login else None,
            app_kwargs={"routes": routes(workspace)},
            max_file_size=f"{MAX_UPLOAD_MB}mb",
            footer_links=["api"],
            state_session_capacity=SESSIONS_KEPT,
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )
    except OSError as error:
        raise CortexError(f"Cannot listen on {serving.address}: {error}") from error


def _parsed(sent: object) -> object:
    try:
        return json.loads(str(sent))
    except (ValueError, RecursionError):
        return None


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.strip("[]")).is_loopback
    except ValueError:
        return address == "localhost"
