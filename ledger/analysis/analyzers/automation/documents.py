"""Manual steps that are written down: in docs, in scripts and in cron files."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.analysis.analyzers.automation import drafts
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Finding
from ledger.analysis.shell_commands import only_looks
from ledger.codebase import programs, shell
from ledger.codebase.files import is_test
from ledger.text.formats import one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MIN_COMMANDS = 3
LINE_CHARS = 140

_SHELL_BLOCKS = ("", "sh", "bash", "shell", "zsh", "console", "shell-session")
_DOCUMENT = re.compile(r"\.(?:md|markdown|mdx)$", re.IGNORECASE)
_SCRIPT = re.compile(
    r"\.(?:sh|bash|zsh|mk)$|(?:^|/)(?:[Mm]akefile|[Jj]ustfile|(?:scripts?|bin)/[\w-]+)$"
)
_CRON = re.compile(r"(?:^|/)(?:crontab(?:\.\w+)?|cron\.d/[^/]+)$|\.cron(?:tab)?$")
# Records of the past and plans for one change are not carried out twice.
_ONE_OFF = re.compile(
    r"(?:^|/)\.?(?:change(?:log|s)|history|news|plan(?:s|ning)?|specs?|archived?|adrs?|rfcs?"
    r"|examples?|blog|posts|tutorials?|todos?)\b|\d{4}-\d\d-\d\d",
    re.IGNORECASE,
)
# Installation and tutorials are done once, by readers, on their own machines.
_PROCEDURE = re.compile(
    r"releas|deploy|publish|backup|back up|restor|rotat|runbook|roll ?back", re.IGNORECASE
)
_NO_PROCEDURE = re.compile(
    r"issue|troubleshoot|problem|faq|error|debug|prerequisite", re.IGNORECASE
)
_ALTERNATIVE = re.compile(
    r"^\W*(?:or|alternatively|option \w|macos|windows|ubuntu|debian)\b"
    r"|^\s*# (?:for|if|on|using) |^\s*# \w+\n.*\n+\s*# \w+$",
    re.IGNORECASE | re.MULTILINE,
)
_NEVER_RETURNS = programs.vocabulary("dev serve watch runserver ssh")
_TO_RUN = re.compile(r"(?:\b(?:run|execute|with|using|via):? |: )`([^`]+)`", re.IGNORECASE)
_BY_HAND = re.compile(
    r"\b(?:must|needs? to|ha(?:ve|s) to|please|todo:?) [^.]{0,60}\b(?:manually|by hand)\b"
    r"|\b(?:then|now),? (?:manually \w+|\w+ (?:the|it|them) [^.]{0,60}\b(?:manually|by hand)\b)"
    r"|\b(?:(?:don'?t|do not) forget|remember) to "
    r"(?:run|update|bump|copy|upload|restart|push|tag|regenerate)\b.{12}"
    r"|^\W*(?:\d+\W+)?(?:manual step|manually \w+(?<!ed)\b"
    r"|(?:re-?run|run|update|copy|upload|bump|edit|restart) (?:\S+ ){0,6}(?:manually|by hand))",
    re.IGNORECASE,
)
_NOT_NEEDED = re.compile(
    r"\b(?:no|never|without|instead of|rather than|if|unless|otherwise|or|can|could|may|would"
    r"|automatic\w*|not(?! forget))\b|n't\b(?! forget)|\bfail|\berror|\bwarn",
    re.IGNORECASE,
)
_SAID = re.compile(r"\s*@?(?:#|echo\b|printf\b|read\b)")
_SCHEDULE = re.compile(r"(#\s*)?((?:[\d*][\d*/,-]*\s+){3}(?:[\w*/,-]+\s+){2}|@[a-z]+ly\s+)(\S.*)")


class _Section(Struct):
    """`steps` holds each numbered item's words, or a command line, as (text, is a command)."""

    title: str
    line: int
    steps: list[tuple[str, bool]] = []
    numbered: int = 0
    has_alternatives: bool = False


def manual_steps(checkout: Checkout) -> Iterator[Finding]:
    paths = [
        path
        for path in checkout.files
        if _DOCUMENT.search(path) or _SCRIPT.search(path) or _CRON.search(path)
        if not is_test(path) and not _ONE_OFF.search(path)
    ]
    seen = set()
    for findings in checkout.each("automation", list[Finding], paths, _in_file).values():
        for finding in findings:
            # Translations and copies repeat a procedure.
            if (same := (finding.rule, finding.observed)) not in seen:
                seen.add(same)
                yield finding


def _in_file(path: str, text: str) -> list[Finding]:
    if _DOCUMENT.search(path):
        sections = _sections(text) if "`" in text or "\n    " in text else []
        named = (each for each in sections if _PROCEDURE.search(each.title or path))
        return list(filter(None, (_procedure(path, section) for section in named)))
    return [*_reminders(path, text), *(_cron_jobs(path, text) if _CRON.search(path) else ())]


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def _sections(text: str) -> list[_Section]:
    sections = [_Section("", 1)]
    tokens = _markdown().parse(text)
    in_item, counted = False, False
    for index, token in enumerate(tokens):
        section = sections[-1]
        if token.type == "heading_open" and token.map:
            sections.append(_Section(tokens[index + 1].content, token.map[0] + 1))
        elif token.type.startswith("list_item") and token.level == 1:
            in_item, counted = bool(token.info), False
        lines = []
        if token.type in ("fence", "code_block") and token.info.strip().lower() in _SHELL_BLOCKS:
            lines = _command_lines(token.content)
            section.has_alternatives |= bool(_ALTERNATIVE.search(token.content))
        elif token.type == "inline":
            section.has_alternatives |= bool(_ALTERNATIVE.match(token.content))
            if in_item:
                lines = _inline_commands(token.content)
                section.steps += [] if lines else [(token.content, False)]
        section.steps += [(line, True) for line in lines]
        if lines and in_item and not counted:
            section.numbered, counted = section.numbered + 1, True
    return sections


def _inline_commands(item: str) -> list[str]:
    spans = re.findall(r"^`([^`]+)`", item) + _TO_RUN.findall(item)
    return [line for span in spans if re.search(r" |^\./", span) for line in _command_lines(span)]


def _command_lines(block: str) -> list[str]:
    lines = [line.strip() for line in re.sub(r"\\\n\s*", "", block).splitlines()]
    prompted = [line[2:] for line in lines if line.startswith("$ ")]
    is_command = re.compile(
        r"(?:[A-Z_]+=\S* )*(?:\./[\w./-]+|[a-z][\w./-]*)(?: (?![=:(-] )|$)"
    ).match
    return [line for line in prompted or lines if is_command(line)]


def _procedure(path: str, section: _Section) -> Finding | None:
    lines = {
        text: shell.split(drafts.as_variables(text))
        for text, is_command in section.steps
        if is_command
    }
    work = [c.words for commands in lines.values() for c in commands if not only_looks(c.words)]
    names = {tuple(programs.name(words[programs.launched(words) :])) for words in work}
    # Several uses of one program are a list of what it can do, unless they are numbered.
    is_ordered = section.numbered > 1 or len({name[0] for name in names}) > 1
    is_menu = section.has_alternatives or any(_NEVER_RETURNS & set(w[:3]) for w in work[:-1])
    names.discard(("git", "clone"))  # No script in the repo can do that.
    if (
        not is_ordered
        or is_menu
        or len(names) < MIN_COMMANDS
        or _NO_PROCEDURE.search(section.title)
    ):
        return None
    title = one_line(section.title or path, LINE_CHARS)
    after_clone = next((b for a, b in pairwise(lines) if a.startswith("git clone")), "")
    draft = (
        drafts.from_document(drafts.as_variables(text), lines[text])
        if is_command
        else drafts.comment(text)
        for text, is_command in section.steps
        if not re.match(r"git clone\b", text)
        and not (text.startswith("cd ") and text == after_clone)
    )
    return Finding(
        rule="documented-steps",
        subject=section.title,
        title=f'"{title}" has {len(work)} commands to run by hand',
        action="Put them in one script, and have the page name that.",
        path=path,
        line=section.line,
        observed=tuple(one_line(text, LINE_CHARS) for text in lines),
        score=len(names),
        draft=drafts.script(draft),
    )


def _reminders(path: str, text: str) -> Iterator[Finding]:
    """What a script leaves to the one who runs it."""
    if not re.search("(?i)manual|by hand|forget to|remember to", text):
        return
    for number, line in enumerate(text.splitlines(), 1):
        words = re.sub(
            r"""^[\s@]*(?:echo(?: -e)?|printf|read(?: -\w+)*)|[#"*]""", "", line[:400]
        ).strip()
        if _SAID.match(line) and _BY_HAND.search(words) and not _NOT_NEEDED.search(words):
            spans = [span for span in re.findall(r"`([^`]+ [^`]+)`", words) if _command_lines(span)]
            steps = [
                drafts.from_document(s, shell.split(s)) for s in map(drafts.as_variables, spans)
            ]
            yield Finding(
                rule="manual-step",
                subject=one_line(words),
                title=f"A step is left to a person: {one_line(words.lstrip('- '), LINE_CHARS)}",
                action="Do it in the script or in CI, or add a check that catches the omission.",
                path=path,
                line=number,
                observed=(one_line(line, LINE_CHARS),),
                score=2,
                draft=drafts.script(steps) if steps else "",
            )


def _cron_jobs(path: str, text: str) -> Iterator[Finding]:
    for number, line in enumerate(text.splitlines(), 1):
        if not (job := _SCHEDULE.fullmatch(line.strip())):
            continue
        commands = shell.split(job[3])
        if job[1]:
            rule, title = "disabled-job", "A cron job is commented out, so it runs only by hand"
            action = "Schedule it again, or delete it."
        elif sum(not only_looks(command.words) for command in commands) >= MIN_COMMANDS:
            rule, title = "inline-job", f"A cron job chains {len(commands)} commands on one line"
            action = (
                "Move them to a script that can be tested, and that stops at the first failure."
            )
        else:
            continue
        yield Finding(
            rule=rule,
            subject=job[3],
            title=title,
            action=action,
            path=path,
            line=number,
            observed=(one_line(line, LINE_CHARS),),
            score=MIN_COMMANDS,
            draft=drafts.script([drafts.from_document(job[3], commands)]),
        )
