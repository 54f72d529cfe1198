"""The entry point. It imports only what the command that was called needs."""

import errno
import gc
import os
import sys
from types import FunctionType

OBJECTS_BETWEEN_COLLECTIONS = 200_000
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141


def main() -> None:
    """Run the `ledger` program, and exit with its status."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # Commands make many objects, and few cycles.
    arguments = _take_home(sys.argv[1:])
    if _is_hook(arguments):
        from ledger.commands import hook

        hook.main(arguments)
    status = run(arguments)
    gc.freeze()  # Spares the last collection, which would walk every module that was imported.
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run one command, and turn every expected failure into a message and an exit status."""
    from ledger.callers import PersonOnlyError
    from ledger.commands import output
    from ledger.errors import LedgerError

    try:
        _dispatch(arguments)
        sys.stdout.flush()
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes again at exit, and would complain of the same closed pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_PIPE_CLOSED
    except LedgerError as error:
        if isinstance(error, PersonOnlyError):
            import shlex

            error.ask_for(shlex.join(arguments))
        output.note(f"Error: {error.message}" + (f"\n{error.hint}" if error.hint else ""))
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        output.note(f"Error: {place}{error.strerror or error}.")
        if error.errno in (errno.EACCES, errno.ENOSPC, errno.EROFS):
            output.note("Free some space or fix the permissions, and try again.")
        return 1
    except Exception:
        # Such bytes may well name a file. Where they must be text, each library fails its own way.
        if not (garbled := [word for word in arguments if _is_garbled(word)]):
            raise
        output.note(f"Error: '{garbled[0]}' is not UTF-8.\nCheck your terminal's encoding.")
        return 1
    return 0


def _dispatch(arguments: list[str]) -> None:
    from ledger.commands import output, parameters, table

    is_completing = "_LEDGER_COMPLETE" in os.environ
    if arguments in ([], ["--help"], ["-h"]) and not is_completing:
        output.say(table.overview())
        return
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    name = arguments[0] if arguments else ""
    if hint := table.ELSEWHERE.get(name):
        output.note(f"Error: No such command '{name}'.\n{hint}")
        raise SystemExit(2)
    command = table.load(name)
    bound = parameters.bind(command, arguments[1:]) if isinstance(command, FunctionType) else None
    if bound is not None:
        command(**bound)
    else:
        from ledger.commands.app import build

        build(name)(arguments, prog_name="ledger")


def _is_garbled(word: str) -> bool:
    return word.encode(errors="replace").decode() != word


def _is_hook(arguments: list[str]) -> bool:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return "append" in options and any(word.partition("=")[0] == "--hook" for word in options)


def _take_home(arguments: list[str]) -> list[str]:
    """Move `--home`, wherever it stands, into the environment, which child processes inherit."""
    for index, argument in enumerate(arguments):
        name, equals, value = argument.partition("=")
        if argument == "--":
            break
        if name == "--home" and (equals or index + 1 < len(arguments)):
            os.environ["LEDGER_HOME"] = value if equals else arguments[index + 1]
            return arguments[:index] + _take_home(arguments[index + (1 if equals else 2) :])
    return arguments
