"""Which model to use: opening it, and recording the choice in `config.toml`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.home import Home, rewrite_file
from ledger.models import weights
from ledger.models.agents.base import AgentModel
from ledger.models.agents.provider_variables import save_provider_variables
from ledger.models.agents.registry import agent_named
from ledger.models.local import LocalModel
from ledger.models.protocol import Model
from ledger.models.settings import OWN_TO_A_MODEL, Settings, checked
from ledger.store import Store

Spec = str | os.PathLike[str] | Sequence[str] | Model
"""An agent, a GGUF file, a hub name, URLs (a list, or separated by commas), or your own model."""

AGENT_DAILY_TOKENS = 500_000


class ModelStatus(Struct, frozen=True):
    """`problems` names the servers that did not answer. `daily_tokens` caps background work."""

    name: str
    use: tuple[str, ...]
    adapter: str | None
    identity: str
    context_tokens: int
    parallelism: int
    problems: tuple[str, ...]
    daily_tokens: int = 0


def model(
    store: Store, /, spec: Spec | None = None, *, adapter: str | None = None, **settings: object
) -> Model | None:
    """Open and return the model that `spec` names, else the one in `config.toml`, else None.

    `settings` override those of the `[model]` table. Nothing is downloaded.
    """
    if isinstance(spec, Model):
        if adapter or _given(settings):
            raise InvalidInputError("A model object takes no adapter and no settings.")
        return spec
    chosen = _settings(store.home, spec, _given(settings | {"adapter": adapter}))
    if chosen.adapter and not chosen.places:
        raise InvalidInputError("An adapter needs a model.", "Name one, or run `ledger model`.")
    return _open(store.home, chosen) if chosen.places else None


def model_status(store: Store) -> ModelStatus | None:
    """Return the configured model's name and limits, or None if there is none."""
    chosen = _settings(store.home, None, {})
    return _status(_open(store.home, chosen), chosen) if chosen.places else None


def choose_model(
    store: Store, /, spec: str | os.PathLike[str] | Sequence[str], **settings: object
) -> ModelStatus:
    """Check that a model can be opened, and make it the configured one."""
    chosen = _settings(store.home, spec, _given(settings))
    opened = _open(store.home, chosen)
    if isinstance(opened, LocalModel | AgentModel):
        opened.check()
    if isinstance(opened, AgentModel):
        save_provider_variables(store.home)
    _save(
        store.home, {name: getattr(chosen, name) for name in (*OWN_TO_A_MODEL, *_given(settings))}
    )
    return _status(opened, chosen)


def clear_model(store: Store) -> None:
    """Go back to working without a model. What a model has written is kept."""
    if store.home.settings("model"):
        _save(store.home, dict.fromkeys(OWN_TO_A_MODEL))


def download_model(store: Store, name: str = weights.RECOMMENDED) -> Path:
    """Fetch a GGUF file from the Hugging Face hub, by default the recommended one."""
    return weights.download(name)


def daily_tokens(home: Home) -> int:
    """What learning in the background may spend in a day. Unless set, only an agent does any."""
    return _daily_tokens(_settings(home, None, {}))


def _daily_tokens(settings: Settings) -> int:
    if settings.places and settings.daily_tokens is not None:
        return settings.daily_tokens
    return AGENT_DAILY_TOKENS if any(map(agent_named, settings.places)) else 0


def _given(settings: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in settings.items() if value is not None}


def _settings(
    home: Home, spec: str | os.PathLike[str] | Sequence[str] | None, given: dict[str, object]
) -> Settings:
    table = home.settings("model")
    checked(table, f"{home.config}, [model]")
    values = _anchored(table, home.root)
    if spec is not None:
        given = given | {"use": spec}
    given = _anchored(given, Path.cwd())
    if spec is not None and given["use"] != values.get("use"):
        # Above all, a key is never sent to a server that it was not set for.
        values = {name: value for name, value in values.items() if name not in OWN_TO_A_MODEL}
    return checked(values | given, "The model's settings")


def _anchored(values: Mapping[str, object], folder: Path) -> dict[str, object]:
    """The same settings, with paths that mean the same from any folder."""
    anchored = dict(values)
    for name in {"use", "adapter"} & values.keys():
        value = values[name]
        listed = value if isinstance(value, list | tuple) else [value]
        places = [place for each in listed for place in _places(str(each), folder)]
        anchored[name] = places[0] if len(places) == 1 else tuple(places)
    return anchored


def _places(text: str, folder: Path) -> list[str]:
    if "://" in text:
        return text.replace(",", " ").split()
    if agent_named(text):
        return [text]
    path = folder / os.path.expanduser(text)
    return [text if not text or (weights.is_hub_name(text) and not path.exists()) else str(path)]


def _open(home: Home, settings: Settings) -> Model:
    if all("://" in place for place in settings.places):
        from ledger.models.pool import ServerPool

        if settings.adapter:
            raise InvalidInputError(
                "An adapter cannot be added to a server from here.",
                "Load it there, as with `llama-server --lora FILE`.",
            )
        return ServerPool(settings)
    if len(settings.places) > 1:
        raise InvalidInputError("Only URLs can be used together.", "Give one file or hub name.")
    if kind := agent_named(settings.places[0]):
        if settings.adapter or settings.api_key_env:
            raise InvalidInputError(f"{kind.title} takes no adapter, and uses its own log-in.")
        return kind(settings.places[0].partition("#")[2], settings)
    adapter = weights.locate(settings.adapter) if settings.adapter else None
    return LocalModel(home, weights.locate(settings.places[0]), adapter, settings)


def _status(opened: Model, settings: Settings) -> ModelStatus:
    return ModelStatus(
        opened.name,
        settings.places,
        settings.adapter,
        opened.identity,
        opened.context_tokens,
        opened.parallelism,
        tuple(getattr(opened, "problems", ())),
        _daily_tokens(settings),
    )


def _save(home: Home, changes: Mapping[str, object]) -> None:
    """Set these keys of `[model]`, removing those that are None, and keep all else in the file."""
    import tomlkit

    with home.lock("config"):
        path = home.config
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        table = document.setdefault("model", tomlkit.table())
        for name, value in changes.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        rewrite_file(path, tomlkit.dumps(document).encode())
