"""What an agent may do. An operation that is not listed here is for people only."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from ledger.callers import NotAllowedError
from ledger.errors import NotFoundError
from ledger.projectors.briefing import SNAPSHOT
from ledger.sources.repos.checkouts import find_checkout
from ledger.store import Store, reach, scopes

CONFINED = {
    "access_hint", "append", "append_lines", "brief", "compact", "compare_runs", "compare_studies",
    "diff", "events", "export_knowledge", "export_pairs", "export_study", "mark", "marks",
    "project", "recall", "related", "remember", "review", "search", "show", "sql", "status", "why",
    "derive_next", "derive_submit", "resume", "blame",
}  # fmt: skip
"""They get the agent's own store, whose readings hold only what it may see."""

ON_A_CHECKOUT = {"analyze", "apply", "check", "mine", "trace_work"}
"""They work on one repo, which must be the agent's, and keep caches that all callers share."""

ON_A_STUDY = {"study_next", "study_submit", "synthesis_request", "synthesize"}
"""A person opens a study to agents by defining it."""

UPKEEP = {
    "answer_hook", "catch_up", "doctor", "hook_status", "import_graph", "model_status",
    "record_brief", "verify",
}  # fmt: skip

_COMMANDS = {
    "answer_model_offer": "init",
    "choose_model": "model",
    "clear_model": "model",
    "define_study": "study new",
    "download_model": "model",
    "export_parquet": "export parquet",
    "install_hooks": "hooks install",
    "model_offer": "init",
    "pull_issues": "issues pull",
    "push_issues": "issues push",
    "read_checkouts": "init",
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
            return _confined(store, name, operation, arguments, options)
        if name in ON_A_CHECKOUT:
            _require_own_checkout(store, name, arguments, options)
        elif name in ON_A_STUDY:
            _require_open_study(store, name, arguments, options)
        elif name not in UPKEEP:
            store.caller.require_person(_command(_COMMANDS.get(name, name), arguments))
        return operation(store.unconfined(), *arguments, **options)

    return call


def _command(name: str, arguments: tuple[Any, ...]) -> str:
    import shlex

    words = (os.fspath(each) for each in arguments if isinstance(each, str | os.PathLike))
    return f"{name.replace('_', ' ')} {shlex.join(words)}".strip()


def _confined(
    store: Store,
    name: str,
    operation: Callable[..., Any],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    repo = options.get("repo")
    may_start_a_repo = name == "remember" and repo == store.caller.repo
    try:
        if repo and not may_start_a_repo and name != "sql":  # There it is a query's parameter.
            options["repo"] = _own(store, repo)
        return operation(store, *arguments, **options)
    except NotFoundError as error:
        error.hint = f"{error.hint or ''} {reach.hint(store)}".strip() or None
        raise


def _own(store: Store, repo: scopes.Repo) -> scopes.Repo:
    if repo == store.caller.repo == scopes.HERE or not reach.is_confined(store):
        return repo
    return reach.checked(store, repo, store.current(SNAPSHOT).repo_names)


def _require_own_checkout(
    store: Store, name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> None:
    folders = arguments[1:] if name == "analyze" else arguments
    named = [*folders, *filter(None, map(options.get, ("checkout", "source", "repo")))]
    if name == "analyze" and not named and reach.is_confined(store) and not find_checkout(Path()):
        options["repo"] = Path.cwd()  # It would cover every repo.
    for repo in named or [scopes.HERE]:
        _own(store, repo)


def _require_open_study(
    store: Store, name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> None:
    from ledger.projectors.studies import DEFAULT, find_study

    if name == "study_submit" or reach.reads_studies(store):  # To submit is to read nothing.
        return
    named = next(iter(arguments if name == "study_next" else arguments[1:]), options.get("name"))
    with store.unconfined().read() as reading:
        study = named or (DEFAULT if name == "study_next" else find_study(reading, None).study)
        opened = reading.column("SELECT study FROM open_studies ORDER BY study")
    if study.lower() not in opened:
        others = f"These are open: {', '.join(opened)}. " if opened else ""
        raise NotAllowedError(
            f"The user has not opened the study {study!r} to agents.",
            f"{others}Ask them to run `ledger study new {study}`, or, if it has begun, to add "
            f'"{reach.STUDIES}" to `allow` under `[agents]` in {store.home.config}.',
        )
