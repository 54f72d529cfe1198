"""Which names stand for the same repository, and where its checkouts are."""

from ledger.schemas.base import Count, Event, Text


class RepoLinked(Event, frozen=True, tag="repo.linked"):
    """`alias`, such as a folder that no longer exists, is another name for `repo`.

    A link that was `observed` in a checkout outranks those inferred from transcripts. An alias that
    is `vacated` may be a starter's remote: later clones of it are not part of `repo`.
    """

    alias: Text
    repo: Text
    reason: str = ""
    observed: bool = False
    vacated: bool = False


class CheckoutSeen(Event, frozen=True, tag="checkout.seen"):
    """`folder` held a checkout of `repo`, by which it is known again after it changes.

    `created_ns` is when git made the checkout. `pushed` is whether it had pushed to its origin.
    """

    repo: Text
    folder: Text
    created_ns: Count = 0
    first_commit: str | None = None
    pushed: bool = False


class RepoJoined(Event, frozen=True, tag="repo.joined"):
    """A person decided that `alias` is part of `repo`."""

    alias: Text
    repo: Text
    by: str = ""


class RepoSplit(Event, frozen=True, tag="repo.split"):
    """A person decided that `repo` is no part of `former`, and is a repo of its own."""

    repo: Text
    former: Text
    by: str = ""


class RepoNamed(Event, frozen=True, tag="repo.named"):
    """A person gave `repo` a name."""

    repo: Text
    name: Text
    by: str = ""
