"""Aider's `.aider.chat.history.md`: every chat in a project, as its terminal showed it.

Aider calls no tools. It finds edits and commands in a reply, and its notices say what became of
them. It keeps neither a command's output nor its exit code.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from ledger.schemas.conversations import Outcome
from ledger.sources import keys
from ledger.sources.decoding import text_lines
from ledger.sources.inputs import Input
from ledger.sources.records import Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import Markup, who_spoke
from ledger.sources.tools import Call, Result
from ledger.sources.transcript import Tokens, Transcript

SOURCE = "aider"

_START = "# aider chat started at "
_COMMAND = r"[/!]|<blank>\Z"
"""The words after `/ask` and the like are logged once more, without the command."""
_MARKUP = Markup(templates=(_COMMAND,))
_AFTER_REPLY = re.compile(r"> (?:Tokens: \d|Applied edit to )")
_THINKING = re.compile(r"(?s)<(thinking-content-\w+)>.*?(?:</\1>|\Z)")
_SAME_ANSWER = re.compile(r"#### .* \(Y\)es/\(N\)o.*\]: (?:all|skip) *$")
"""An answer that was given for a whole group of questions is logged as if it were a prompt."""
_HEADLESS = re.compile(r"\S*(?:aider|main)\S* (?:.* )?(?:-m|-f|--msg|--message(?:-file)?)[ =]")
_MODEL = re.compile(r"(?:Main model|Models?): (\S+) with ")
_TOKENS = re.compile(r"(\d[\d,]{0,12}(?:\.\d)?)(k?) (sent|received|cache hit|cache write)")
_EDIT_NOTICES: dict[Outcome, re.Pattern[str]] = {
    "ok": re.compile(r"\AApplied edit to (.+)"),
    "declined": re.compile(r"\ASkipping edits to (.+?)(?: that matches gitignore spec\.)?$"),
    "failed": re.compile(
        r"^(?:## SearchReplace|UnifiedDiff)\w+: (?:This .* in (.+)|(.+?) (?:does|con))", re.M
    ),
}
_OTHERS_APPLIED = "were applied successfully"
_REFUSED_COMMANDS = re.compile(r"Run shell commands?\? .*: [nsd]$")
_LISTING = re.compile(r"^(?P<name>.*)\n(`{3,})[^`\n]*\n(?P<body>(?:.*\n)*?)\2$", re.MULTILINE)


def claims(sample: Sample) -> bool:
    return sample.head.startswith(_START.encode())


def read(input: Input) -> Iterator[Record]:
    chat = None
    for kind, line, text in _entries(text_lines(input)):
        if kind == "start":
            yield from chat.transcript.records() if chat else ()
            chat = _Chat(input, text, line)
        elif chat:
            chat.take(kind, line, text)
    yield from chat.transcript.records() if chat else ()


def _entries(lines: list[str]) -> Iterator[tuple[str, int, str]]:
    """The kind, first line and text of each start, prompt, reply and notice."""
    for (kind, first), group in groupby(_classified(lines), itemgetter(0)):
        yield kind, first, "\n".join(text for _, text in group).strip()


def _classified(lines: list[str]) -> Iterator[tuple[tuple[str, int], str]]:
    """A reply can hold headings and quotations too. Aider's own differ in the space around them."""
    kind, first, blanks, is_open, is_asked = "", 0, 2, False, False
    has_breaks = any(line.endswith("  ") for line in lines)  # An editor may have trimmed them.
    for number, line in enumerate(lines, 1):
        if _SAME_ANSWER.match(line):
            continue
        ends, is_blank = line.endswith("  ") or not has_breaks, not line
        # A reply has one blank line before it, and two between it and the next prompt.
        may_be_reply = blanks < 2 and (kind == "reply" or (is_asked and blanks == 1))
        if line.startswith(_START) and (kind != "reply" or blanks > 1):
            kind, first, line = "start", number, line.removeprefix(_START)
        elif is_open or is_blank:
            pass
        elif line[:5].rstrip() == "####" and ends and not may_be_reply:
            first = first if kind == "prompt" and not blanks else number
            kind, line = "prompt", line[5:].rstrip()
        elif line[:2].rstrip() == ">" and (
            not may_be_reply or (blanks and has_breaks and ends) or _AFTER_REPLY.match(line)
        ):
            kind, first, line = "notice", number, line[2:]
        elif kind != "reply" and (blanks or kind != "notice"):
            kind, first = "reply", number
        # Of a notice with several lines, only the first is quoted and only the last has a break.
        is_open = kind == "notice" and not ends and bool(is_open or line)
        if first == number:
            is_asked = kind == "prompt" and not re.match(_COMMAND, line)
        blanks = blanks + 1 if is_blank else 0
        yield (kind, first), line


class _Chat:
    def __init__(self, input: Input, started: str, line: int) -> None:
        self.transcript = Transcript(SOURCE, "", input)
        self.started = started
        self.time = self.transcript.time(started, line)
        if input.member is None:
            self.transcript.cwd = str(input.path.parent)
        self.scripted = False
        self.reply = ""
        self.previous_notice = ""

    def take(self, kind: str, line: int, text: str) -> None:
        transcript = self.transcript
        if kind == "prompt":
            # A chat has no id, and two may start in the same second.
            transcript.session = transcript.session or keys.digest(self.started, text)
            speech = who_spoke(_MARKUP, text, scripted=self.scripted)
            transcript.prompt(speech, self.time, line)
            self.reply = ""
        elif kind == "reply":
            transcript.session = transcript.session or keys.digest(self.started, text)
            self.reply = _THINKING.sub("", text)
            transcript.say("assistant", self.reply, self.time, line)
        else:
            self._notice(line, text)
            self.previous_notice = text

    def _notice(self, line: int, text: str) -> None:
        transcript = self.transcript
        if model := _MODEL.match(text):
            transcript.model = model[1]
        elif not transcript.session:
            self.scripted |= bool(_HEADLESS.match(text))
        elif text.startswith("Tokens: "):
            self._count_tokens(line, text)
        elif text.startswith("Running ") and text.removeprefix("Running ") in self.reply:
            self._call("shell", {"command": text.removeprefix("Running ")}, line)
        elif _REFUSED_COMMANDS.match(text):
            self._call("shell", {"command": self.previous_notice}, line, Result("", "declined"))
        else:
            self._edits(line, text)

    def _edits(self, line: int, notice: str) -> None:
        outcomes = {
            found[found.lastindex or 0].strip(): outcome
            for outcome, pattern in _EDIT_NOTICES.items()
            for found in pattern.finditer(notice)
        }
        listings = list(_LISTING.finditer(f"\n{self.reply}")) if outcomes else []
        if _OTHERS_APPLIED in notice:
            edits = (listing for listing in listings if "<<<<<<< SEARCH" in listing["body"])
            for listing in edits:
                outcomes.setdefault(_file_of(listing), "ok")
        for path, outcome in outcomes.items():
            own = [each["body"] for each in listings if path.endswith(_file_of(each) or "\n")]
            arguments = {"path": path, "content": "".join(own) or self.reply}
            self._call("edit", arguments, line, Result(notice * (outcome != "ok"), outcome))

    def _call(
        self, tool: str, arguments: dict[str, str], line: int, result: Result | None = None
    ) -> None:
        call = Call("", tool, arguments, self.time, self.transcript.cwd, line)
        self.transcript.call(call)
        if result:
            self.transcript.finish(call, result)

    def _count_tokens(self, line: int, notice: str) -> None:
        counts = {
            name: round(float(number.replace(",", "")) * (1000 if thousands else 1))
            for number, thousands, name in _TOKENS.findall(notice)
        }
        cached = counts.get("cache hit", 0), counts.get("cache write", 0)
        tokens = Tokens.of_prompt(counts.get("sent", 0), counts.get("received", 0), *cached)
        transcript = self.transcript
        transcript.spend(str(len(transcript.usage)), self.time, line, transcript.model, tokens)


def _file_of(listing: re.Match[str]) -> str:
    """By the edit format, the name is in a diff's header, on the first line, or above the fence."""
    named = re.match(r"--- .*\n\+\+\+ (.+)|(.+)\n<{5,9} SEARCH", listing["body"])
    return (named[1] or named[2] if named else listing["name"]).strip("*`#: ")
