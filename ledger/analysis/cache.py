"""What analyzers remember between runs. Like all under `views/`, it can be deleted at any time."""

from typing import Any, TypeVar

import msgspec

from ledger.home import Home
from ledger.log.redaction import encode_redacted
from ledger.projectors.engine.cache import Cache, code_version
from ledger.schemas.findings import digest_of

T = TypeVar("T")


def analysis_cache(home: Home, *subject: object) -> Cache:
    """The values about one subject, such as a checkout; with none, the folder that has them all.

    They lapse with an upgrade, and when somebody adds or edits an analyzer.
    """
    folder = home.views / "analysis" / (digest_of(*subject) if subject else "")
    return Cache(home, folder, code_version() + code_version("analysis/**/*.py"))


def redacted(values: list[Any], kind: type[T]) -> list[T]:
    """Without their secrets, as the log would store them. Nothing is cached that it would not."""
    return [msgspec.json.decode(body, type=kind) for body in encode_redacted(values)]
