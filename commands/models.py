"""Showing, choosing and downloading the model."""

from typing import TYPE_CHECKING, Annotated

from typer import Context, Typer

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.options import AsJson, Yes
from ledger.commands.output import confirm, present, say
from ledger.commands.parameters import Argument, Option
from ledger.models.weights import RECOMMENDED, RECOMMENDED_SIZE

if TYPE_CHECKING:
    from ledger.models.selection import ModelStatus

model = Typer()

_NO_MODEL = f"""No model is set. Everything that can work without one does.

  ledger model use claude-code             use your own agent (or codex, or gemini)
  ledger model download                    fetch the recommended one ({RECOMMENDED_SIZE})
  ledger model use FILE.gguf               use one that you have
  ledger model use http://localhost:8080   use a llama-server, Ollama or the like"""


@model.callback(invoke_without_command=True)
def _show(context: Context, as_json: AsJson = False) -> None:
    """Show the language model in use, or choose one.

    Example: `ledger model`
    """
    if context.invoked_subcommand is None:
        present(Ledger().model_status(), as_json, _render)


@model.command()
def use(
    places: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="An agent, a GGUF file, a hub name, or URLs."),
    ],
    adapter: options.Adapter = None,
    context_tokens: Annotated[
        int | None, Option(metavar="N", help="The window for one request and its reply.")
    ] = None,
    parallelism: Annotated[
        int | None, Option(metavar="N", help="Requests at once to each server.")
    ] = None,
    api_key_env: Annotated[
        str | None, Option(metavar="NAME", help="The environment variable with the server's key.")
    ] = None,
    daily_tokens: Annotated[
        int | None,
        Option(metavar="N", help="The most to spend a day on learning in the background."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a model and use it from now on. An agent or URL may end in `#NAME` to pick a model.

    An agent (claude-code, codex or gemini) also reads your coding sessions in the background,
    unless `--daily-tokens` is 0.

    Example: `ledger model use http://localhost:11434#qwen3:4b-instruct`
    """
    status = Ledger().choose_model(
        places,
        adapter=adapter,
        context_tokens=context_tokens,
        parallelism=parallelism,
        api_key_env=api_key_env,
        daily_tokens=daily_tokens,
    )
    present(status, as_json, _render)


@model.command()
def download(
    name: Annotated[
        str | None, Argument(help="OWNER/REPO/FILE.gguf or OWNER/REPO:QUANTIZATION.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Fetch a model from the Hugging Face hub, by default the recommended one.

    It becomes the model in use if there is none yet.

    Example: `ledger model download`
    """
    ledger = Ledger()
    if name is None:
        confirm(f"Download {RECOMMENDED} ({RECOMMENDED_SIZE})?", yes)
    name = name or RECOMMENDED
    say(f"Saved as {ledger.download_model(name)}")
    if ledger.home.settings("model").get("use") in (None, name):
        say(_render(ledger.choose_model(name)))
    else:
        say(f"To switch to it: ledger model use {name}")


@model.command()
def clear() -> None:
    """Stop using a model. What it has written is kept.

    Example: `ledger model clear`
    """
    Ledger().clear_model()
    say("No model is set.")


def _render(status: "ModelStatus | None") -> str:
    if status is None:
        return _NO_MODEL
    learning = (
        f"from coding sessions, in the background, up to {status.daily_tokens:,} tokens a day "
        "(--daily-tokens)"
    )
    rows = [
        ("Model", status.name),
        *(("From", place) for place in status.use),
        *([("Adapter", status.adapter)] if status.adapter else []),
        ("Identity", status.identity),
        ("Context", f"{status.context_tokens:,} tokens"),
        ("At once", str(status.parallelism)),
        *([("Learning", learning)] if status.daily_tokens else []),
        *(("Down", problem) for problem in status.problems),
    ]
    return "\n".join(f"{label:<9} {value}" for label, value in rows)
