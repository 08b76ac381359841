"""Who is asking: the owner, who started the app, or a visitor. It is decided for each request."""

from __future__ import annotations

import hashlib
import ipaddress
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import Request

from cortex.annotations.notes import LOCAL_OWNER, Notes
from cortex.annotations.overrides import OverrideStore
from cortex.annotations.ratings.store import StudyStore
from cortex.errors import CortexError
from cortex.files import data_dir
from cortex.storage.database import Schema

SHORTEST_TOKEN = 24  # characters; a shorter one could be guessed
LINK_PARAMETER = "owner"
PROXY_HEADER = re.compile(r"via|cdn-loop|.*forwarded.*|.*-ip|x-(original|envoy|proxy).*|tailscale-.*")
SCHEMA = Schema(
    "the owner's private link",
    version=1,
    upgrades={
        0: (
            "CREATE TABLE link (key TEXT)",
            "CREATE TABLE browsers (browser TEXT PRIMARY KEY, by_link INTEGER)",
        )
    },
)


@dataclass(frozen=True)
class Policy:
    """What holds for one request. The default is the owner's."""

    shared: bool = False  # a visitor: their notes and uploads are their browser's
    hosted: bool = False  # they may not name paths, model ids or URLs, and see nothing that the owner added


class Gate:
    """A browser is the owner's once it has opened the private link, or has visited a local start directly."""

    def __init__(self, policy: Policy, trusted: bool = False) -> None:
        """`policy` is for direct requests. It is a visitor's on a shared start, where a proxy may leave no trace."""
        self.policy = policy
        self.for_visitors = policy if policy.shared else Policy(shared=True, hosted=not trusted)
        self.path = data_dir() / "owner.sqlite"

    def policy_for(self, token: str, direct: bool) -> Policy:
        is_local = direct and not self.policy.shared
        with suppress(CortexError, OSError):  # a damaged file of browsers keeps nobody from the app
            by_link = self._known(browser_id(token))
            if by_link or (direct and by_link is not None):
                return Policy()
            if is_local:
                self._adopt(browser_id(token), by_link=False)
        return Policy() if is_local else self.for_visitors

    def private_link(self, address: str) -> str:
        return f"{address.rstrip('/')}/?{LINK_PARAMETER}={self._key()}"

    def open_link(self, token: str, key: str) -> None:
        if not secrets.compare_digest(key.encode(errors="replace"), self._key().encode()):
            raise CortexError("That private link is not this server's, so you are a visitor here.")
        self._adopt(browser_id(token), by_link=True)

    def _key(self) -> str:
        with SCHEMA.transaction(self.path, write=True) as database:
            self.path.chmod(0o600)
            database.execute("INSERT INTO link SELECT ? WHERE NOT EXISTS (SELECT 1 FROM link)", [secrets.token_hex(16)])
            return str(database.execute("SELECT key FROM link").fetchone()[0])

    def _known(self, browser: str) -> bool | None:
        """Whether it came by the private link. None if it is not the owner's."""
        with SCHEMA.transaction(self.path) as database:
            row = database.execute("SELECT by_link FROM browsers WHERE browser = ?", [browser]).fetchone()
        return bool(row[0]) if row else None

    def _adopt(self, browser: str, by_link: bool) -> None:
        """What it stored as a visitor becomes the owner's too."""
        Notes(browser).give_to(LOCAL_OWNER)
        OverrideStore(browser).give_to(LOCAL_OWNER)
        StudyStore().give(browser, to=LOCAL_OWNER)
        with SCHEMA.transaction(self.path, write=True) as database:
            database.execute("REPLACE INTO browsers VALUES (?, ?)", (browser, by_link))


def browser_id(token: str) -> str:
    """What a visitor's work is stored under. `token` is their browser's secret."""
    if len(token) < SHORTEST_TOKEN:
        raise CortexError("This browser sent no visitor key. Reload the page.")
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def is_direct(request: Request) -> bool:
    """Whether it comes from this machine and from the app's own page, with no proxy in between."""
    headers = request.headers
    host = headers.get("host", "")
    pages = [headers[name] for name in ("origin", "referer") if name in headers]
    try:
        return (
            request.client is not None
            and is_loopback(request.client.host)
            and is_loopback(urlsplit(f"//{host}").hostname or "")
            and all(urlsplit(page).netloc == host for page in pages)
            and not any(map(PROXY_HEADER.fullmatch, headers.keys()))
            and request.scope["http_version"] != "1.0"  # which nginx speaks by default, adding no header
        )
    except ValueError:
        return False


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.strip("[]")).is_loopback
    except ValueError:
        return address == "localhost"
