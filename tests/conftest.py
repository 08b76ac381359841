import json
import os
import shutil
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import pytest
from hypothesis import settings

from benchmarks.common import BROWSER_FLAGS, find_browser, running
from cortex.cli import main
from cortex.data.app_config import AppConfig
from cortex.data.layouts.folders import open_dataset
from cortex.errors import CortexError

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
FOLLOW = "(url) => { history.pushState(null, '', url); dispatchEvent(new PopStateEvent('popstate')) }"
# The warm-up would work out the Overview of all the examples, which has a test of its own.
WITHOUT_WARM_UP = """
import runpy
runpy.run_path("app.py")  # its imports
import webapp.server
webapp.server.warm_up = lambda workspace: None
runpy.run_path("app.py", run_name="__main__")
"""
IDLE_PAGE = "#cortex-page[aria-busy=false]:not(:has(progress, [data-region=waiting]))"
DESKTOP = {"width": 1440, "height": 900}

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# They start first, so that neither worker is left alone with one at the end.
SLOWEST_FILES = ("walk", "browser", "overview_in_browser", "training", "blind_comparison", "hosted", "fit", "docs")
SLOWEST_FILES += ("compare", "text", "spotter", "zero_gpu", "pretend_cuda", "processes", "hub", "scores", "overview")


def pytest_collection_modifyitems(items):
    rank = {f"test_{name}": place for place, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: rank.get(item.path.stem, len(rank)))


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    os.environ["CORTEX_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ["GRADIO_TEMP_DIR"] = str(tmp_path_factory.mktemp("uploads"))


@pytest.fixture(autouse=True)
def no_namer(monkeypatch):
    """An upload that looks like a photo must not start a large download."""

    def offline(device):
        raise CortexError("The Hub is out of reach.")

    monkeypatch.setattr("cortex.extras.spotter.system.Namer", offline)


def lacking(reason):
    """Skip, unless CI has promised that the tool is there."""
    (pytest.fail if os.environ.get("CORTEX_REQUIRE_TOOLS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def java():
    if not shutil.which("java"):
        lacking("Java is absent. Install it with: apt install default-jre-headless (or: brew install openjdk)")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public sample data is not at ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def examples():
    return open_dataset("examples")


@pytest.fixture(scope="session")
def pair(examples):
    return examples.pairs[0]


@pytest.fixture(scope="session")
def few(examples, tmp_path_factory):
    """The folder of the examples again, with only their first 12 pairs in the test split."""
    folder = shutil.copytree(examples.root, tmp_path_factory.mktemp("data") / "few")
    scenes = json.loads((folder / "splits.json").read_text())["test"]
    write(folder / "splits.json", {"train": scenes[6:], "test": scenes[:6]})
    return str(folder)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return run


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


@contextmanager
def stand_in_server(answer):
    """On loopback. `answer(request)` gives a status, a body and perhaps headers."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            requests.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
            status, content, *headers = answer(requests[-1])
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **(headers[0] if headers else {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_HEAD = reply

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # a client that gave up is part of some tests
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}", requests
    finally:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    if not (path := find_browser()):
        lacking("Chromium is absent. Install it with: apt install chromium (or name a browser in CORTEX_BROWSER)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS)


@pytest.fixture
def visit(browser):
    contexts, errors = [], []

    def open_page(address, ready="[data-system=cortex] .word", **options):
        contexts.append(browser.new_context(**{"viewport": DESKTOP, **options}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.wait_for_selector(ready, timeout=60_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture(scope="session")
def url(few, tmp_path_factory):
    home = tmp_path_factory.mktemp("app")
    opening = AppConfig.read(ROOT / "cortex.yaml").opening_pair
    config = write(home / "cortex.yaml", {"datasets": ["examples", few], "opening_pair": opening})
    env = {"CORTEX_HOME": str(home), "CORTEX_CONFIG": str(config)}
    with running([sys.executable, "-c", WITHOUT_WARM_UP], env) as (address, _):
        yield address


@pytest.fixture(scope="module")
def tab(browser, url):
    """One for all tests of a file, because loading Gradio's scripts costs more than most tests do."""
    page = browser.new_context(viewport=DESKTOP, has_touch=True).new_page()
    page.goto(url)
    page.wait_for_selector(".viewer", timeout=60_000)
    return page


@pytest.fixture
def page(tab, url):
    errors = []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.set_viewport_size(DESKTOP)
    tab.context.set_offline(False)
    has_drafts = tab.evaluate("(localStorage['cortex 1 drafts'] ?? '{}') !== '{}'")
    tab.evaluate("localStorage.clear()")
    if has_drafts or not tab.url.startswith(url):
        tab.goto(f"{url}/?pair=0")
        tab.wait_for_selector(".viewer")
    else:
        follow(tab, "?pair=0")
    tab.evaluate("""() => {
      document.querySelectorAll("details[open]").forEach((details) => (details.open = false));
      document.activeElement.blur();
      scrollTo(0, 0);
    }""")
    yield tab
    assert not errors


def idle(page):
    """Waits until the page has no command on its way, and nothing that it is waiting for."""
    page.bring_to_front()  # Chromium gives a tab behind another one frame a second, and a click waits for two
    page.wait_for_timeout(15)
    # This looks at every frame, where `wait_for_selector` soon looks only twice a second.
    page.wait_for_function("(selector) => document.querySelector(selector)", arg=IDLE_PAGE, timeout=120_000)


def follow(page, address):
    """Follows a link as Back does, which is much cheaper than loading the page again."""
    page.evaluate(FOLLOW, address)
    idle(page)


def open_tool(page, panel):
    if page.get_attribute(f"#panel-{panel}", "aria-expanded") == "false":
        if not page.is_visible(f"#panel-{panel}"):
            page.click("#more-tools summary")
        page.click(f"#panel-{panel}")
        idle(page)


@contextmanager
def serving(workspace, **options):
    """The app on loopback, in this process, which has imported everything already."""
    from webapp.server import build, routes

    app, options = build(workspace), {"app_kwargs": {"routes": routes(workspace)}, **options}
    _, address, _ = app.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True, ssr_mode=False, **options)
    try:
        yield address.rstrip("/")
    finally:
        app.close(verbose=False)


@pytest.fixture
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CORTEX_HOME", str(home := tmp_path_factory.mktemp("home")))
    return home


@pytest.fixture(autouse=True)
def no_work_left():
    """A run that a test started and never waited for would slow the next tests, and can abort Python's exit."""
    Local.made.clear()
    yield
    for workspace in Local.made:
        workspace.tasks.cancel(lambda *_: True)


class Local:
    """A visitor without the browser and the HTTP in between."""

    made: ClassVar = []  # the workspaces of this test

    def __init__(self, policy=None, prefetch=False, options=None, **contents):
        from cortex.systems.options import RunOptions
        from webapp.workspace import Policy, Workspace

        self.workspace = Workspace(AppConfig(**contents), options or RunOptions(), policy or Policy())
        self.workspace.prefetching = prefetch  # work for a next step that most tests never take
        self.made.append(self.workspace)
        self.state, self.token = {}, "x" * 32

    def send(self, command, **arguments):
        from webapp.site import respond

        sent = {"visitor": self.token, "state": self.state, "command": command, "arguments": arguments}
        answer = respond(self.workspace, sent)
        assert "fault of ours" not in str(answer)
        self.state = answer["state"] or self.state
        return answer | {"html": "".join(html for _, html in answer["regions"] or ())}

    def settled(self):
        while (answer := self.send("go"))["waiting"]:
            threading.Event().wait(0.15)
        return answer


def downloaded(name):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "config.json", etag_timeout=10)
    except Exception as error:
        pytest.skip(f"{name} cannot be downloaded ({type(error).__name__})")
    return name
