"""How far the work got beyond a commit: what was opened, merged, released or published.

A call that succeeded is firmer than anything that the agent said before it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from ledger.codebase import shell
from ledger.projectors.progress import signs
from ledger.projectors.progress.exchanges import Exchange
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.records import Turn
from ledger.text.formats import first_few, one_line

OPENED, MERGED, SAID_MERGED = "Opened", "Merged", "The user reported merging"
RELEASED, PUBLISHED = "Released", "Published"
MAX_NAMES = 3
TITLE_CHARS = 80
UNNUMBERED = "a PR"

_PULL_REQUEST = re.compile(r"(?:/pull/|\bPR #|\b[Pp]ull request \S*#)(\d+)")
_RELEASE = re.compile(r"/releases/tag/(\S+)")
_PACKAGE = re.compile(r"(?m)^ *(?:\+|Published) (\S+(?:@| v)\d\S*)")
_REFUSAL = re.compile(r"(?mi)^\W*(?:error|fatal|failed|graphql:|x )|\bnot mergeable\b")
_NOT_YET = re.compile(r"-h$|--(?:help|dry-?run|auto|disable-auto)\b")

_Named = tuple[str, tuple[Turn, ...]]
"""A pull request, and the turns that name it."""


class Delivery(Struct, frozen=True):
    verb: str
    name: str
    title: str
    exchange: Exchange
    turns: tuple[Turn, ...]


def deliveries(exchanges: Sequence[Exchange]) -> list[Delivery]:
    """In order, and each thing by its last step: a merged pull request is no longer open."""
    found: dict[str, Delivery] = {}
    named: _Named = UNNUMBERED, ()
    for exchange in exchanges:
        for turn in exchange.turns:
            for verb, name, title in _steps(turn):
                name, cited = (name, ()) if name else named
                if name == UNNUMBERED and verb == MERGED:
                    name, cited = _last_named(exchange.replies, named)
                if earlier := found.pop(name, None):
                    verb = MERGED if earlier.verb == MERGED else verb
                    title, cited = title or earlier.title, cited + earlier.turns
                found[name] = Delivery(verb, name, title, exchange, (*cited, turn))
                if verb == OPENED:
                    named = name, (turn,)
            if isinstance(turn, MessageRecorded):
                named = _last_named([turn], named)
    return list(found.values())


def account(delivered: Sequence[Delivery], known: str) -> str:
    """As the end of a line: a sentence for each kind, without the titles that are `known`."""
    names: dict[str, list[str]] = {}
    for each in delivered:
        title = one_line(each.title.removeprefix(each.name).lstrip(" :-\u2013\u2014"), TITLE_CHARS)
        is_new = title.rstrip("…") not in known
        names.setdefault(each.verb, []).insert(0, each.name + f" “{title}”" * is_new)
    return "".join(f" {verb} {first_few(each, MAX_NAMES)}." for verb, each in names.items())


def _last_named(messages: Sequence[MessageRecorded], named: _Named) -> _Named:
    """Talk of several new ones leaves it open which is meant."""
    for message in messages:
        names = {f"PR #{number}" for number in _PULL_REQUEST.findall(message.text)}
        if names and named[0] not in names:
            named = (names.pop(), (message,)) if len(names) == 1 else (UNNUMBERED, ())
    return named


def _steps(turn: Turn) -> Iterator[tuple[str, str, str]]:
    """A verb, a name and a title. With no name, it is the pull request that was last named."""
    if isinstance(turn, MessageRecorded):
        if turn.role == "user" and signs.reports_merge(turn.text):
            yield SAID_MERGED, _pull_request(turn.text[:TITLE_CHARS]), ""
    elif (turn.action, turn.outcome) == ("run", "ok") and re.search("gh |publish", turn.target):
        for command in shell.split(turn.target):
            if not any(map(_NOT_YET.match, command.words)):
                yield from _proven(command, turn)


def _proven(command: shell.Command, call: ToolCalled) -> Iterator[tuple[str, str, str]]:
    """By what it printed. Of a command that prints nothing certain, by its own exit status."""
    words = [command.program, *command.words[1:]]
    title = next((value for key, value in pairwise(words) if key in ("--title", "-t")), "")
    has_succeeded = command.then in ("", "&&") and not _REFUSAL.search(call.output)
    match words:
        case ["gh", "pr", "create", *_] if name := _pull_request(call.output):
            yield OPENED, name, title
        case ["gh", "pr", "merge", *rest] if has_succeeded:
            numbers = (f"PR #{word}" for word in rest if word.isdigit())
            yield MERGED, next(numbers, _pull_request(" ".join(rest))), ""
        case ["gh", "release", "create", *rest] if "--draft" not in rest:
            yield from ((RELEASED, tag, title) for tag in _RELEASE.findall(call.output)[:1])
        case _ if "publish" in words:
            yield from ((PUBLISHED, package, "") for package in _PACKAGE.findall(call.output))


def _pull_request(text: str) -> str:
    return f"PR #{found[1]}" if (found := _PULL_REQUEST.search(text)) else ""
