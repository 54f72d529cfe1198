"""The MCP tool that leads from code to the conversation behind it."""

from typing import Annotated

from pydantic import Field

from ledger.commands.blame import render_blame
from ledger.commands.mcp_server import Client, Tool


def blame(
    client: Client,
    file: Annotated[
        str, Field(description="FILE, FILE:LINE or FILE:FIRST-LAST; absolute, or from the repo.")
    ],
) -> str:
    """Say why code is as it is: the commit and session that wrote it, the request, and the reason.

    Use it before you change or remove code that looks odd. `show` opens any id that it gives.
    """
    return render_blame(client.ledger.blame(file))


TOOLS = [Tool(blame)]
