"""What a release takes beyond the files that its commit changes."""

import re
from collections.abc import Iterator
from posixpath import dirname

from ledger.analysis.skills.check_commands import ci_files, guides
from ledger.codebase.trees import Tree

_GUIDE = re.compile(
    r"(?i)(?:\.github/|docs?/(?:\w+/)?)?(?:how[-_]to[-_])?"
    r"releas(?:e|ing)(?:[-_](?:process|checklist|guide))?\.(?:md|rst)"
)
_AGENTS_GUIDE = re.compile(
    r"\.\w+/(?:commands?|skills|prompts)/(?:(?:prepare|cut|create|make|new)[-_])?"
    r"releas(?:e|ing)(?:[-_](?:process|checklist))?(?:/SKILL|\.prompt)?\.md"
)
_PUBLISHED = re.compile(r"(?m)^metadata:\n +ledger")
"""A skill that `apply` wrote must not be sent to itself."""
_SECTION = re.compile(
    r"(?im)^(?:#+ )?((?:(?:making|creating|cutting|publishing|preparing) (?:a )?(?:new )?releases?"
    r"|releas(?:ing|es?)(?: process| procedure| checklist| a new version)?))\n"
    r"(?:[-=~^]{3}|\n)"
)
_TASK = re.compile(r"(?:(?:prepare|cut)[-_:])?(?:release|bump(?:[-_]version)?)(?::\*)?")
_PREPARES = re.compile(
    r"(?i)version|bump|\btag\b|changelog|release-it|\bnp\b|cargo release|release\.\w"
)
"""A task called `release` may only build."""
_SCRIPT = re.compile(
    r"(?:scripts?|bin|tools|hack|helpers|cmd)/(?:(?:prepare|cut|make|do)[-_])?"
    r"(?:release|bump[-_]version)(?:\.\w+|/main\.go)?"
)
_BOT_SETTINGS = re.compile(
    r"\.?release-please-\w+\.json|\.?release-plz\.toml|\.releaserc(?:\.\w+)?"
    r"|\.github/workflows/(?:prepare[-_]release|release[-_]pr)(?:[-_]pr)?\.ya?ml"
)
_CHANGELOG_TOOLS = {"cliff.toml": "git-cliff", ".changie.yaml": "changie", ".chglog": "git-chglog"}


def is_automated(tree: Tree) -> bool:
    """Whether a bot prepares releases, so that nobody should by hand."""
    return any(map(_BOT_SETTINGS.fullmatch, tree.files)) or tree.has(".changeset/config.json")


def changelog_tool(tree: Tree) -> str | None:
    return next((tool for path, tool in _CHANGELOG_TOOLS.items() if tree.has(path)), None)


def preamble(tree: Tree, place: str) -> Iterator[str]:
    """The repo's own tool for it comes before any step.

    Where there is a guide, the tool must be named there: one that is not may publish at once.
    """
    tasks = [t for t in tree.targets if _TASK.fullmatch(t.name) and _PREPARES.search(t.body)]
    guide = "".join(map(tree.text, filter(_GUIDE.fullmatch, tree.files)))
    scripts = sorted(filter(_SCRIPT.fullmatch, tree.files))
    if guide:
        calls = guide.replace(" run ", " ")
        tasks = [task for task in tasks if f"{task.owner} {task.name.rstrip('*')}" in calls]
        scripts = [path for path in scripts if path in guide]
    tools = [
        *(f"task `{t.name}` in `{t.path}`" for t in tasks if place.startswith(dirname(t.path))),
        *(f"script `{path}`" for path in scripts),
    ]
    for tool in tools[:1]:
        yield f"Read the {tool} first. Leave to it each of these steps that it takes."


def publishing(tree: Tree) -> Iterator[str]:
    """Tagging and publishing leave no commit, so other files have to tell of them. Best first."""
    for guide in (_GUIDE, _AGENTS_GUIDE):
        for path in sorted(filter(guide.fullmatch, tree.files)):
            if not _PUBLISHED.search(tree.text(path)):
                yield f"For tagging, publishing and the rest, follow `{path}`."
    for path, text in guides(tree).items():
        if section := _SECTION.search(text):
            yield f'For tagging, publishing and the rest, follow "{section[1]}" in `{path}`.'
    for task in tree.targets:
        if task.name == "publish" and "/" not in task.path:
            yield f"Once it is merged, a maintainer runs the task `publish` in `{task.path}`."
    for path, text in sorted(ci_files(tree).items(), key=lambda file: len(file[0])):
        events = re.search(r"(?m)^[\"']?on[\"']?:.*(?:\n(?:[ #].*)?)*", text)
        if events and re.search(r"release|publish|deploy|\bcd\b", path):
            if re.search(r"(?m)^ +tags:", events[0]):
                yield f"Once it is merged, a maintainer pushes the tag, which starts `{path}`."
            elif re.search(r"(?m)^ +release:", events[0]):
                yield f"Once it is merged, a maintainer creates the release, which starts `{path}`."
