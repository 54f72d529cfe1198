"""The variables that tell an agent which provider and account to use.

A hook inherits those of its project, which may name another provider. Work that a hook starts
reads every repo's sessions, so it goes by the variables with which the user chose the agent.
"""

import os
import re

from ledger.home import Home
from ledger.store.state_files import Spool

_OF_A_PROVIDER = re.compile(r"(ANTHROPIC|CLAUDE|CODEX|OPENAI|GEMINI|GOOGLE)_")
_NO_SECRET = re.compile(r".*_(URL|DIR|HOME|MODEL|PROJECT|USE_\w+)|PATH")
_CHOSEN_WITH = Spool("model", dict[str, str | None], "state")
"""A variable that may hold a secret is kept by its name alone."""


def save_provider_variables(home: Home) -> None:
    names = [name for name in os.environ if _OF_A_PROVIDER.match(name) or name == "PATH"]
    values = {name: os.environ[name] if _NO_SECRET.fullmatch(name) else None for name in names}
    _CHOSEN_WITH.put(home, "variables", values)


def restore_provider_variables(home: Home) -> None:
    """Change this process's environment to match, if the agent was chosen on this machine."""
    if (saved := _CHOSEN_WITH.get(home, "variables")) is None:
        return
    path = os.pathsep.join(filter(None, (saved.get("PATH"), os.environ.get("PATH"))))
    for name in [name for name in os.environ if _OF_A_PROVIDER.match(name) and name not in saved]:
        del os.environ[name]
    os.environ.update({name: value for name, value in saved.items() if value is not None})
    os.environ["PATH"] = path
