"""Which commands do the work, and what to call them."""

import re
from collections.abc import Sequence

from ledger.codebase.programs import name, vocabulary
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ShellStep

FILE_CHORES = vocabulary("mkdir rm cp mv touch chmod ln rmdir kill pkill mktemp open")
_LOOKS = vocabulary(
    """cd pushd popd ls cat head tail grep egrep rg ag find fd wc echo printf pwd which type sort
    uniq cut tr awk sed jq yq tee xargs diff cmp file stat tree du df less more true false test [ [[
    export set unset source . read for case esac exit return date basename dirname realpath ps lsof
    printenv nl xxd od column comm sleep wait command pgrep whoami uname bat strings hexdump"""
)
_GIT_LOOKS = vocabulary(
    """status diff log show branch rev-parse rev-list ls-files ls-tree cat-file blame grep remote
    config merge-base describe shortlog reflog check-ignore for-each-ref show-ref ls-remote"""
)
_LOOKING_VERBS = vocabulary("status list ls show view diff log logs get info help version api")


def only_looks(words: Sequence[str]) -> bool:
    """Whether a command reads, prints or steers the shell, and does none of the work."""
    program, *rest = name(words)
    if program in _LOOKS or not {"--help", "--version"}.isdisjoint(words):
        return True
    if program == "git" and not _GIT_LOOKS.isdisjoint(rest):
        return True
    # An unknown program may be a wrapper, with the real one and its verb behind it.
    return any(word.partition("-")[0] in _LOOKING_VERBS for word in rest or words[1:3])


def step_name(step: ShellStep) -> str:
    """The program with its subcommand. For an unknown one, a plain first word is taken as that."""
    is_known = len(step.name) > 1 or tasks.purpose(step.words) or step.name[0] in FILE_CHORES
    verb = (
        []
        if is_known or "/" in step.words[0]
        else [w for w in step.words[1:2] if re.fullmatch(r"[a-z][a-z:-]+", w)]
    )
    return " ".join(step.full_name + verb)
