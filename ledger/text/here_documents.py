"""Here-documents in shell commands, whose bodies are text and not commands."""

import re

_HERE_DOCUMENT = (
    r"""(?m)(?<!<)<<-?[ \t]*+['"\\]?(?P<mark>[A-Za-z_]\w*+)['"]?(?P<rest>[^\n]*+)\n"""
    r"(?P<body>(?s:.*?))(?:^[ \t]*+(?P=mark)\b|\Z)"
)
"""`rest` is what follows on the opening line. One that is never closed runs to the end."""


def without_here_documents(command: str) -> str:
    return re.sub(_HERE_DOCUMENT, r"\g<rest>", command) if "<<" in command else command


def first_here_document(command: str) -> str | None:
    found = re.search(_HERE_DOCUMENT, command)
    return found["body"].removesuffix("\n") if found else None
