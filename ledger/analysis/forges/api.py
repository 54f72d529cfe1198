"""The part of Gitea's and GitHub's APIs that is used here. They differ in few places."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from msgspec import Struct

from ledger.analysis.forges.connection import Connection, ForgeError
from ledger.schemas.base import Count, Moment

T = TypeVar("T")


class ForgeUser(Struct):
    login: str = ""


class Label(Struct):
    id: int
    name: str


class ForgeMilestone(Struct):
    title: str


class Comment(Struct):
    id: Count
    body: str | None = None


class Repository(Struct):
    full_name: str
    has_issues: bool = True
    archived: bool = False
    external_tracker: Any = None


class ForgeIssue(Struct):
    """`pull_request` is null on Gitea, and absent on GitHub, unless this is one."""

    number: Count
    title: str
    state: Literal["open", "closed"]
    created_at: Moment
    updated_at: Moment
    body: str | None = None
    user: ForgeUser | None = None
    original_author: str = ""
    labels: list[Label] | None = None
    assignees: list[ForgeUser] | None = None
    milestone: ForgeMilestone | None = None
    comments: Count = 0
    pull_request: Any = None
    parent_issue_url: str | None = None
    repository_url: str | None = None


def repositories(connection: Connection) -> list[str]:
    """The `owner/name` of each repo at the address that takes issues, as the forge spells it."""
    path = connection.address.path
    if not connection.address.is_owner:
        return [connection.call("GET", f"/repos/{path}", Repository).full_name]
    try:
        found = _all(connection, f"/orgs/{path}/repos", Repository)
    except ForgeError as error:
        if error.status != 404:
            raise
        found = _all(connection, f"/users/{path}/repos", Repository)
        found += _private_repositories(connection, path)
    live = (repo for repo in found if not repo.archived and not repo.external_tracker)
    return sorted({repo.full_name for repo in live if repo.has_issues})


def _private_repositories(connection: Connection, owner: str) -> list[Repository]:
    """GitHub lists a user's private repos only among those that the token can reach."""
    if connection.address.forge != "github" or not connection.has_token:
        return []
    try:
        pages = list(connection.pages("/user/repos", Repository, {"visibility": "private"}))
    except ForgeError as error:
        if error.status == 403:  # An app's token belongs to no user.
            return []
        raise
    prefix = f"{owner}/".lower()
    return [repo for page in pages for repo in page if repo.full_name.lower().startswith(prefix)]


class Tracker:
    """The issues of one repo."""

    def __init__(self, connection: Connection, path: str) -> None:
        self._connection = connection
        self._owner = path.partition("/")[0]
        self._repo = f"/repos/{path}"
        self._is_gitea = connection.address.forge == "gitea"

    def issues(self, since: datetime | None) -> Iterator[list[ForgeIssue]]:
        """Newest first, an order in which a change made meanwhile can push no issue off a page."""
        query = {"state": "all"} | ({"type": "issues"} if self._is_gitea else {})
        if since:
            query["since"] = f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        for page in self._connection.pages(f"{self._repo}/issues", ForgeIssue, query):
            yield [issue for issue in page if issue.pull_request is None]

    def issue(self, number: int) -> ForgeIssue | None:
        """None if it was deleted. For one that was moved, GitHub redirects to its new repo."""
        try:
            found = self._connection.call("GET", f"{self._repo}/issues/{number}", ForgeIssue)
        except ForgeError as error:
            if error.status in (404, 410):
                return None
            raise
        home = found.repository_url or self._repo
        return found if home.lower().endswith(self._repo.lower()) else None

    def labels(self) -> list[Label]:
        own = _all(self._connection, f"{self._repo}/labels", Label)
        if not self._is_gitea:
            return own
        try:
            return own + _all(self._connection, f"/orgs/{self._owner}/labels", Label)
        except ForgeError as error:
            if error.status in (403, 404):  # A user's repo, or a token for issues alone.
                return own
            raise

    def create_label(self, name: str, colour: str) -> Label:
        body = {"name": name, "color": colour}
        return self._connection.call("POST", f"{self._repo}/labels", Label, body)

    def add_label(self, number: int, label: Label) -> None:
        body = {"labels": [label.id if self._is_gitea else label.name]}
        self._connection.call("POST", f"{self._repo}/issues/{number}/labels", object, body)

    def remove_label(self, number: int, label: Label) -> None:
        which = label.id if self._is_gitea else quote(label.name, safe="")
        self._connection.call("DELETE", f"{self._repo}/issues/{number}/labels/{which}", object)

    def comments(self, number: int) -> list[Comment]:
        path = f"{self._repo}/issues/{number}/comments"
        if self._is_gitea:  # It sends them all, whichever page is asked for.
            return self._connection.call("GET", path, list[Comment])
        return _all(self._connection, path, Comment)

    def add_comment(self, number: int, text: str) -> Comment:
        path = f"{self._repo}/issues/{number}/comments"
        return self._connection.call("POST", path, Comment, {"body": text})

    def edit_comment(self, id: int, text: str) -> Comment:
        path = f"{self._repo}/issues/comments/{id}"
        return self._connection.call("PATCH", path, Comment, {"body": text})


def _all(connection: Connection, path: str, kind: type[T]) -> list[T]:
    return [item for page in connection.pages(path, kind) for item in page]
