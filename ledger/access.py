"""What an agent may do. An operation that is not listed here is for people only."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

from ledger import reach, scopes
from ledger.callers import NotAllowedError
from ledger.errors import NotFoundError
from ledger.store import Store

CONFINED = {
    "append", "append_lines", "brief", "compact", "compare_runs", "compare_studies", "diff",
    "events", "export_knowledge", "export_pairs", "export_study", "mark", "marks", "project",
    "recall", "related", "remember", "review", "search", "show", "sql", "status", "why",
}  # fmt: skip
"""They get the agent's own store, whose readings hold only what it may see."""

ON_A_CHECKOUT = {"analyze", "apply", "check", "mine"}
"""They work on one repo, which must be the agent's, and keep caches that all callers share."""

ON_A_STUDY = {"study_next", "study_submit", "synthesis_request", "synthesize"}
"""To define a study is to allow agents to read it, and only a person can."""

UPKEEP = {
    "answer_hook", "catch_up", "doctor", "hook_status", "import_graph", "model_status", "verify",
}  # fmt: skip

_COMMANDS = {
    "choose_model": "model",
    "clear_model": "model",
    "define_study": "study new",
    "download_model": "model",
    "export_parquet": "export parquet",
    "install_hooks": "hooks install",
    "pull_issues": "issues pull",
    "push_issues": "issues push",
    "replay_study": "study replay",
    "sample_notes": "study score",
    "score_notes": "study score",
    "switch_embeddings": "search --embeddings",
    "uninstall_hooks": "hooks uninstall",
}
"""Where a command is not named as its operation is."""


def for_agent(name: str, operation: Callable[..., Any]) -> Callable[..., Any]:
    """The operation of that name, as an agent may call it."""

    @wraps(operation)
    def call(store: Store, /, *arguments: Any, **options: Any) -> Any:
        if name == "mark" and options.get("move"):
            store.caller.require_person(_command("mark --move", arguments))
        if name in CONFINED:
            if name != "sql":  # Its options are the query's parameters.
                _require_own(store, options.get("repo"))
            return _with_hint(store, lambda: operation(store, *arguments, **options))
        if name in ON_A_CHECKOUT:
            _require_own_checkout(store, name, arguments, options)
        elif name in ON_A_STUDY:
            _require_defined_study(store, name, arguments, options)
        elif name not in UPKEEP:
            store.caller.require_person(_command(_COMMANDS.get(name, name), arguments))
        return operation(store.unconfined(), *arguments, **options)

    return call


def _command(name: str, arguments: tuple[Any, ...]) -> str:
    import shlex

    words = (os.fspath(each) for each in arguments if isinstance(each, str | os.PathLike))
    return f"{name.replace('_', ' ')} {shlex.join(words)}".strip()


def _with_hint(store: Store, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except NotFoundError as error:
        error.hint = f"{error.hint or ''} {reach.hint(store)}".strip() or None
        raise


def _require_own(store: Store, repo: scopes.Repo | None) -> None:
    if repo is not None and repo != store.caller.repo and reach.is_confined(store):
        from ledger.projectors.briefing import SNAPSHOT

        reach.require_readable(store, repo, store.current(SNAPSHOT).repo_names)


def _require_own_checkout(
    store: Store, name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> None:
    folders = arguments[1:] if name == "analyze" else arguments
    named = [*folders, *(options.get(option) for option in ("checkout", "source", "repo"))]
    if name == "analyze" and not any(named) and reach.is_confined(store):
        from pathlib import Path

        from ledger.sources.checkouts import find_checkout

        if not find_checkout(Path.cwd()):  # It would cover every repo.
            options["repo"] = Path.cwd()
    for repo in named or [scopes.HERE]:
        _require_own(store, repo)


def _require_defined_study(
    store: Store, name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> None:
    from ledger.projectors.studies import DEFAULT

    if name != "study_next" or not reach.is_confined(store):
        return  # The others work on what `study_next` has offered, or on a study's claims.
    study = (next(iter(arguments), options.get("name")) or DEFAULT).lower()
    with store.unconfined().read() as reading:
        is_defined = reading.execute("FROM studies WHERE study = $study", study=study)
    if not is_defined:
        raise NotAllowedError(
            f"The user has not defined a study named {study!r}.",
            f"Ask them to run `ledger study new {study}`, which lets agents read its sources.",
        )
