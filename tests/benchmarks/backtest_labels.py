"""Which failures were avoidable, and which are the same mistake. Model-labelled.

A model read the distinct failures of seven public histories and named each kind that knowing one
thing in advance would have prevented, whether or not a harvest rule covers it. A label looks only
at the call and its output. Failing tests, lints and builds, merge conflicts, network faults, and a
host's own checks on edits (not read yet, text not found) are not counted as avoidable.
"""

import posixpath
import re

# A kind, and its complaint. Groups say what the mistake was about.
_KINDS = {
    "flag": r"(?:unrecognized (?:argument|flag)s?|unknown (?:flag|option)|unexpected argument"
    r"|illegal option --):? '?(-*\w[\w-]*)",
    "usage": r"\A(?:Exit code \d+\s+)?usage: (git \w+)",
    "arguments": r"(accepts at most \d arg)",
    "subcommand": r"(?:unknown command|unrecognized subcommand|Script not found) ['\"]([\w:-]+)",
    "program": r"command not found: ([\w-]+)|([\w-]+): command not found(?!: )",
    "json field": r'Unknown JSON field: "(\w+)',
    "glob": r"no matches found: ",
    "escaped bang": r"\\!=",
    "shell syntax": r"(parse error near \S+|unmatched ['\"])",
    "regex": r'the literal "\\n" is not allowed',
    "lost folder": r"cd:\d+: no such file or directory: [^/]|: directory not found",
    "api route": r"gh: Not Found \(HTTP 404\)",
    "retired api": r"Projects \(classic\) is being deprecated",
    "ignored file": r"ignored by one of your \.gitignore files:\s+(\S+)",
    "editor": r"problem with the editor",
    "unconfigured hook": r"(\w+) not configured\. Run",
    "missing script": r"\d: no such file or directory: \S*?([\w-]+\.sh)",
    "tool parameter": r"parameter `(\w+)`|Received non-uuid id",
    "skill or agent": r"Unknown skill: ([\w:-]+)|Agent type '(\S+)' not found",
    "folder read as a file": r"EISDIR",
    "path": r"(?:File|Path) does not exist|(?:sed: can't read|rg:|grep:) (\S+): No such file",
}


def label(call):
    """The mistake behind a failed call, or None if it was not avoidable."""
    for kind, complaint in _KINDS.items():
        if found := re.search(complaint, call.output[:1500]):
            about = found[found.lastindex] if found.lastindex else ""
            if kind == "path":
                named = re.search(r"Path does not exist: ([^\s<]+?)\.?(?:[\s<]|$)", call.output)
                path = about or (named[1] if named else call.target)
                about = posixpath.join(*path.split("/")[-2:])
            elif kind == "api route":
                route = re.search(r"repos/[^/]+/[^/]+/([\w/]+)", call.target)
                about = re.sub(r"\d+", "N", route[1]) if route else ""
            elif kind == "tool parameter":
                about = f"{call.tool} {about}"
            return kind, about
    return None
