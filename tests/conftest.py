import json
import os
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from cortex.cli import main
from cortex.data.layouts import open_dataset

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    os.environ["CORTEX_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ["GRADIO_TEMP_DIR"] = str(tmp_path_factory.mktemp("uploads"))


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
