"""Builds the Gradio app and serves it."""

from __future__ import annotations

import asyncio
import gc
import itertools
import json
import os
import sys
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import gradio as gr
from starlette.responses import FileResponse
from starlette.routing import Route

from cortex.data.app_config import AppConfig
from cortex.encoders.devices import on_accelerator, on_zero_gpu, pick_device
from cortex.errors import CortexError
from cortex.export.html.plots import PLOTLY_JS
from cortex.garbage_collection import return_free_memory
from cortex.systems.names import bundled_systems
from cortex.systems.options import RunOptions
from webapp.framework.component import component
from webapp.hosting.access import LINK_PARAMETER, Policy, is_direct, is_loopback
from webapp.hosting.api import add_routes
from webapp.hosting.space import gpu_systems_to_load, on_space
from webapp.hosting.uploads import KEEP_SECONDS, MAX_UPLOAD_MB, delete_expired
from webapp.jobs.tasks import traffic
from webapp.rater.routes import rater_routes
from webapp.site import SITE, respond
from webapp.warm_up import warm_up
from webapp.workspace import Workspace

ZERO_GPU_SCRIPT = Path(__file__).parent / "hosting" / "zero_gpu.js"
QUEUE_SIZE, WORKERS = 64, 4
TURN_SECONDS = 0.3  # enough for the bundled systems on a new pair
SWEEP_SECONDS = 600  # between two searches for expired uploads
TRIM_EVERY = 40  # requests
# A model gives up the GIL at each of its steps, and by default waits 5 ms for it behind a thread that runs Python.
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
        shared = on_space() or self.public_link or not is_loopback(self.address)
        return Policy(shared, hosted=shared and not self.trusted)


class PageRequests:
    """Requests take turns, in the order in which they came. Side by side they only fight over the GIL.

    A slow one goes on beside the next, up to WORKERS at once. QUEUE_SIZE may wait, and others are told to try again.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._numbers = itertools.count(1)
        self._turn, self._workers = asyncio.Lock(), asyncio.Semaphore(WORKERS)

    async def answer(self, sent: str, direct: bool) -> dict[str, Any]:
        if traffic.open_requests >= WORKERS + QUEUE_SIZE:
            return {"busy": True}
        traffic.open_requests += 1
        try:
            async with self._workers:
                async with self._turn:
                    work = asyncio.ensure_future(asyncio.to_thread(self._respond, sent, direct))
                    await asyncio.wait([work], timeout=TURN_SECONDS)
                return await work
        finally:
            traffic.open_requests -= 1
            traffic.last_answer = time.monotonic()

    def _respond(self, sent: str, direct: bool) -> dict[str, Any]:
        if next(self._numbers) % TRIM_EVERY == 0:
            return_free_memory()
        parsed, gate = _parsed(sent), self.workspace.gate
        token, refusal = str(parsed.get("visitor", "")), ""
        try:
            if key := _private_key(parsed):
                gate.open_link(token, key)
        except CortexError as error:
            refusal = str(error)
        policy = gate.policy_for(token, direct)
        answer = respond(self.workspace, parsed, policy)
        return answer | {"error": self.workspace.without_paths(refusal, policy)} if refusal else answer


def build(workspace: Workspace) -> gr.Blocks:
    requests = PageRequests(workspace)

    # Called directly, and not through Gradio's queue, whose stream is slower and reloads the page when it breaks.
    async def answer(sent: str, request: gr.Request) -> dict[str, Any]:
        return await requests.answer(sent, is_direct(request))

    for name, value in NO_REQUEST_LOG.items():
        os.environ.setdefault(name, value)
    expiry = (SWEEP_SECONDS, KEEP_SECONDS)  # of Gradio's own copies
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
    workspace = Workspace(contents, options, serving.policy, serving.trusted)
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
        threading.Thread(target=warm_up, args=(workspace,), daemon=True).start()
    user, _, password = (serving.login or "").partition(":")
    try:
        _, address, public_address = app.launch(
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
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise CortexError(f"Cannot listen on {serving.address}: {error}") from error
    threading.Thread(target=_sweep_uploads, daemon=True).start()
    if not on_space():  # whose log can be public
        _print_private_link(workspace, public_address or address, serving)
    app.block_thread()


def _print_private_link(workspace: Workspace, address: str, serving: Serving) -> None:
    try:
        link = workspace.gate.private_link(address.replace("//localhost:", "//127.0.0.1:"))
    except CortexError as error:
        print(f"Warning: there is no private link. {error}", file=sys.stderr)
    else:
        use = "to your own notes, comparisons and datasets" if serving.policy.shared else "needed only behind a proxy"
        print(f"* Your private link, {use}: {link}", flush=True)


def _sweep_uploads() -> None:
    while True:
        delete_expired()
        time.sleep(SWEEP_SECONDS)


def _parsed(sent: object) -> dict[str, Any]:
    try:
        parsed = json.loads(str(sent))
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _private_key(sent: dict[str, Any]) -> str:
    """From the address that the page was opened at. The page then shows its address without it."""
    arguments = sent.get("arguments")
    query = str(arguments.get("query", "")) if isinstance(arguments, dict) else ""
    return parse_qs(query.removeprefix("?")).get(LINK_PARAMETER, [""])[0]
