"""`ledger ui`."""

import signal
import threading
import webbrowser
from contextlib import ExitStack, suppress
from typing import Annotated

from ledger.api import Ledger
from ledger.commands.output import note, say
from ledger.commands.parameters import Option


def ui(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="Listen here. 0 takes any free port.")
    ] = 0,
    open_browser: Annotated[
        bool, Option("--open/--no-open", help="Open the page in your browser.")
    ] = True,
    example: Annotated[
        bool, Option("--example", help="Show a throw-away ledger of an invented project.")
    ] = False,
) -> None:
    """Watch the memory change, and review it, in a browser.

    It prints an address on this machine, with a token that lasts until you stop it.

    Example: `ledger ui --example`
    """
    if not example:
        Ledger().caller.require_person("ui")
    from ledger.commands.web.server import WebServer
    from ledger.example import reviewed_example_ledger

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the example is removed.
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if example:
            note("Building the example, which is removed when you stop.")
        site = WebServer(
            stack.enter_context(reviewed_example_ledger()) if example else Ledger(), port
        )
        say(site.address)
        note("Anyone on this machine who has that address can use the ledger. Ctrl-C stops it.")
        if open_browser:  # Some browsers do not return until they are closed.
            threading.Thread(
                target=webbrowser.open, args=[site.ticket_address], daemon=True
            ).start()
        site.serve()
