"""Which forge is meant, and which token may go to it.

A checkout's remote and the log may both come from other people. So neither decides where a token
goes: only the environment does, or an address that was typed together with `--token-env`.
"""

import os
import re
from collections.abc import Sequence

import httpx
from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.schemas.issues import Forge, IssuesPulled
from ledger.sources.repos.checkouts import normalise_remote
from ledger.store import scopes

GITHUB = "https://github.com"
_NAME = re.compile(r"(?!\.\.?$)[\w.-]+", re.ASCII)
_SHORT_PATH = re.compile(r"[\w-]+(?:/[\w.-]+)?", re.ASCII)
_EXAMPLE = "such as https://gitea.example.com/OWNER/NAME"


class Address(Struct, frozen=True):
    """`path` is `owner/name`, or `owner` for all the repos of an organisation or user."""

    forge: Forge
    server: str
    path: str

    @property
    def api(self) -> str:
        if self.server == GITHUB:
            return "https://api.github.com"
        return f"{self.server}/api/{'v3' if self.forge == 'github' else 'v1'}"

    @property
    def project(self) -> str:
        """The same identity that a clone of it has."""
        return normalise_remote(str(self)) or str(self)

    @property
    def is_owner(self) -> bool:
        return "/" not in self.path

    def holds(self, source: IssuesPulled) -> bool:
        within = f"{source.path}/".lower().startswith(f"{self.path}/".lower())
        return within and source.server == self.server

    def __str__(self) -> str:
        return f"{self.server}/{self.path}"


def is_url(where: scopes.Repo) -> bool:
    return isinstance(where, str) and "://" in where


def locate(
    where: scopes.Repo, names: scopes.Names, sources: Sequence[IssuesPulled], forge: Forge | None
) -> Address:
    """The address behind a URL, a checkout or a repo's name."""
    if is_url(where):
        return parse(str(where), forge, sources)
    for server in _configured():
        scheme, _, host = server.partition("://")
        if str(where).startswith(f"{host}/") and where not in names:
            return parse(f"{scheme}://{where}", forge, sources)
    repo = scopes.resolve(where, names, create=True)
    if repo is None:
        raise InvalidInputError("This folder is in no repo.", f"Give an address, {_EXAMPLE}.")
    for source in sources:
        if repo in (source.repo, source.project):
            return parse(f"{source.server}/{source.path}", source.forge, sources)
    for server in _configured():
        start = httpx.URL(server)
        if repo.startswith(f"{start.host}/"):
            path = repo.removeprefix(start.host).removeprefix(start.path.rstrip("/"))
            return parse(server + path, forge, sources)
    own = _configured().keys() - {GITHUB}
    if len(own) == 1 and _SHORT_PATH.fullmatch(repo):
        return parse(f"{own.pop()}/{repo}", forge, sources)
    raise InvalidInputError(
        f"No forge is known for {repo}.", f"Give its address to `ledger issues pull`, {_EXAMPLE}."
    )


def parse(url: str, forge: Forge | None = None, sources: Sequence[IssuesPulled] = ()) -> Address:
    whole = _plain(url)
    known = {source.server: source.forge for source in sources} | _configured()
    under = (server for server in known if f"{whole}/".startswith(f"{server}/"))
    server = max(under, key=len, default=origin(whole))
    parts = whole.removeprefix(server).strip("/").removesuffix(".git").split("/")
    if parts[2:] == ["issues"]:
        parts.pop()
    if len(parts) > 2 or not all(map(_NAME.fullmatch, parts)):
        raise InvalidInputError(
            f"{whole} names no repo or organisation.",
            f"Give an address {_EXAMPLE}. If Gitea is served under a path, set GITEA_URL to that.",
        )
    return Address(forge or known.get(server, "gitea"), server, "/".join(parts))


def origin(url: str | httpx.URL) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def token_for(address: Address, where: scopes.Repo, variable: str | None) -> str:
    """The token that belongs to this server, or nothing."""
    if variable:
        if not is_url(where):
            raise InvalidInputError("--token-env needs the address that the token is for.")
        if token := _token_in(variable):
            return token
        # The name is left out, in case it is a token that was pasted in its place.
        raise InvalidInputError("The variable that --token-env names is empty.", "Set it.")
    if address.server == GITHUB:
        return _token_in("GH_TOKEN") or _token_in("GITHUB_TOKEN")
    if configured := _configured().get(address.server):
        return _token_in("GITEA_TOKEN" if configured == "gitea" else "GH_ENTERPRISE_TOKEN")
    if address.forge == "gitea" and os.environ.get("GITEA_TOKEN") and not _setting("GITEA_URL"):
        raise InvalidInputError(
            "GITEA_TOKEN is set, but not GITEA_URL, which says what server it belongs to.",
            f"If that is this one, set GITEA_URL={address.server}",
        )
    return ""


def token_hint(address: Address) -> str:
    if address.server == GITHUB:
        return "Put a token in GITHUB_TOKEN."
    if address.forge == "github":
        host = address.server.removeprefix("https://")
        return f"Put a token in GH_ENTERPRISE_TOKEN, and set GH_HOST={host}"
    return f"Put a token in GITEA_TOKEN, and set GITEA_URL={address.server}"


def _configured() -> dict[str, Forge]:
    servers: dict[str, Forge] = {
        _setting("GITEA_URL").removesuffix("/api/v1"): "gitea",
        _setting("GH_HOST"): "github",
        GITHUB: "github",
    }
    return {server: forge for server, forge in servers.items() if server}


def _setting(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    return value and _plain(value if "://" in value else f"https://{value}")


def _plain(url: str) -> str:
    """One spelling for a URL, without its query."""
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL as error:
        raise InvalidInputError("The forge's address is not a valid URL.") from error
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise InvalidInputError("The forge's address is not HTTP.", f"Give one {_EXAMPLE}.")
    if parsed.userinfo:
        raise InvalidInputError(
            f"The address for {parsed.host} holds a user name or password.",
            "Leave that out, and put the token in the environment.",
        )
    server = GITHUB if parsed.host in ("github.com", "www.github.com") else origin(parsed)
    return server + parsed.path.rstrip("/")


def _token_in(variable: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InvalidInputError("The token holds characters that no token has.", "Copy it again.")
    return token
