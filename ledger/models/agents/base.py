"""What the agents' back ends share: one short-lived process for each call, in an empty folder."""

import os
import re
import shutil
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec import Struct

from ledger.callers import AGENT_VARIABLES
from ledger.errors import InvalidInputError, LedgerError
from ledger.models.protocol import (
    CallFailedError,
    Completion,
    ModelUnavailableError,
    ProviderLimitError,
    Request,
    TransientError,
)
from ledger.models.settings import Settings
from ledger.text.formats import one_line
from ledger.text.tokens import by_size

T = TypeVar("T")

CONTEXT_TOKENS = 32_000
MAX_CONTEXT_TOKENS = 60_000
"""Text of this size fits the smallest window of these agents, 200,000, at even a token a byte."""

QUERY_SECONDS = 60
QUOTED_CHARACTERS = 300

_OPENING = "The input follows.\n\n"
"""An agent takes a prompt that begins with `/` or `!` for a command."""

_MODEL_NAME = re.compile(r"(\w[\w.:/@\[\]-]*)?")
_OF_THE_CALLING_SESSION = ("CLAUDE_CODE_SSE_PORT", "GEMINI_CLI_IDE_")
_UNKNOWN_OPTION = re.compile(r"(?i)(unknown (option|argument|feature)|unexpected argument).*")
_SIGNED_OUT = re.compile(
    r"(?i)\b401\b|log ?in\b|logged in|sign in|api.?key|authenticat|missing environment variable"
)
_LIMITED = re.compile(r"(?i)\b429\b|(usage|rate) limit|quota|credit|spend cap|RESOURCE_EXHAUSTED")
_REFUSED = re.compile(r"(?i)\b40[34]\b|not found|not supported|does not exist|may not exist")
_BAD_REQUEST = re.compile(r"(?i)\b4(00|13|22)\b|invalid_request|INVALID_ARGUMENT|too long")


class Printed(Struct, frozen=True):
    status: int
    stdout: str
    stderr: str

    def lines(self, kind: type[T]) -> Iterator[T]:
        """The lines of stdout that are JSON of this kind."""
        for line in self.stdout.split("\n"):
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line, type=kind)

    @property
    def last_words(self) -> str:
        said = (self.stderr.strip() or self.stdout.strip())[-QUOTED_CHARACTERS:]
        return said or f"It ended with status {self.status}."


class AgentModel(ABC):
    """Uses the agent's own log-in. `model` is empty for the agent's default."""

    agent: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str]
    log_in: ClassVar[str]
    """The command that logs in."""

    is_agent = True

    def __init__(self, model: str, settings: Settings) -> None:
        if not _MODEL_NAME.fullmatch(model):
            raise InvalidInputError(f"{model!r} is not the name of a model.")
        self.model = model
        self.name = f"{self.agent}#{model}" if model else self.agent
        self.identity = f"agent:{self.name}"
        self.decoding = settings.decoding
        self.context_tokens = min(settings.context_tokens or CONTEXT_TOKENS, MAX_CONTEXT_TOKENS)
        self.parallelism = settings.parallelism or 1
        self._timeout_seconds = settings.timeout_seconds

    def count_tokens(self, text: str) -> int:
        """An estimate, for fitting. What a call took is reported by the agent."""
        return by_size(text)

    def check(self) -> None:
        """Raise what can be known to be wrong without spending a token."""
        with _empty_folder() as folder:
            self._check(folder)

    def complete(self, request: Request) -> Completion:
        system = [m.content for m in request.messages if m.role == "system"]
        turns = [
            m.content if m.role == "user" else f"You replied:\n{m.content}"
            for m in request.messages
            if m.role != "system"
        ]
        system.append(f"Use no other tool. Keep the reply under {request.max_tokens} tokens.")
        with _empty_folder() as folder:
            instructions = folder / "instructions.md"
            instructions.write_text("\n\n".join(system), "utf-8", "replace")
            return self._ask(folder, instructions, _OPENING + "\n\n".join(turns), request.schema)

    @abstractmethod
    def _check(self, folder: Path) -> None: ...

    @abstractmethod
    def _ask(
        self, folder: Path, instructions: Path, prompt: str, schema: dict[str, Any]
    ) -> Completion: ...

    def _run(
        self,
        folder: Path,
        *arguments: str,
        prompt: str = "",
        variables: Mapping[str, str] | None = None,
    ) -> Printed:
        if not (program := shutil.which(self.program)):
            raise ModelUnavailableError(
                f"{self.title} is not installed: there is no `{self.program}` on the PATH.",
                "Install it, or choose another model with `ledger model use`.",
            )
        seconds = self._timeout_seconds if prompt else QUERY_SECONDS
        with subprocess.Popen(
            [os.path.abspath(program), *arguments],
            cwd=folder,
            env=_environment() | {"PWD": str(folder), **(variables or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0,  # The program is often a launcher, and its children must end too.
        ) as process:
            try:
                stdout, stderr = process.communicate(prompt, seconds)
            except subprocess.TimeoutExpired as error:
                raise TransientError(
                    f"{self.title} did not answer in {seconds:g} seconds.",
                    "Check the connection, or raise timeout_seconds.",
                ) from error
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode and not stdout and (unknown := _UNKNOWN_OPTION.search(stderr)):
            raise self._too_old(unknown[0])
        return Printed(process.returncode, stdout, stderr)

    def _require_option(self, folder: Path, option: str, *command: str) -> None:
        if option not in self._run(folder, *command, "--help").stdout:
            raise self._too_old(f"it has no {option}")

    def _too_old(self, sign: str) -> ModelUnavailableError:
        return ModelUnavailableError(
            f"This {self.title} is too old to be run without hooks and tools ({sign}).",
            "Update it.",
        )

    def _signed_out(self, said: str = "") -> ModelUnavailableError:
        return ModelUnavailableError(
            f"{self.title} is not logged in. {said}".strip(), f"Run `{self.log_in}`."
        )

    def _failure(self, message: str, resets: datetime | None = None) -> LedgerError:
        """What the agent's own message means for this request, and for those after it."""
        said = one_line(message, QUOTED_CHARACTERS)
        if resets or _LIMITED.search(message):
            return ProviderLimitError(f"{self.title} is at its provider's limit: {said}", resets)
        if _SIGNED_OUT.search(message):
            return self._signed_out(f"It said: {said}")
        if _REFUSED.search(message):
            return ModelUnavailableError(
                f"{self.title} was refused: {said}", "Check the model's name, and your plan."
            )
        kind = CallFailedError if _BAD_REQUEST.search(message) else TransientError
        return kind(f"{self.title} failed: {said}")


@contextmanager
def _empty_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="ledger-model-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _environment() -> dict[str, str]:
    """A call that a hook set off is no part of that hook's session."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in AGENT_VARIABLES and not name.startswith(_OF_THE_CALLING_SESSION)
    }
