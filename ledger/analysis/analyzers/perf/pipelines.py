"""Finds CI jobs and images that download their dependencies afresh every time."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Finding
from ledger.text.values import as_mapping

_INSTALL = re.compile(
    r"(?m)^(?!\s*#).*\b(?:pip3? install(?! (?:-U |--upgrade )?pip\s*$)"
    r"|(?:poetry|pipenv|pdm|bundle|pnpm|composer) install"
    r"|npm (?:ci|install)|yarn(?: install|\s*$| --frozen)|uv sync|go mod download"
    r"|cargo (?:build|test|install)|mvn .*(?:package|verify|test)).*"
)
# These cache unless told not to.
_CACHING_ACTION = re.compile(
    r"(?i)cache|setup-(?:uv|gradle|rust-toolchain|go@(?!v[1-3]\b))|mise-action|^\./"
)
# A release should not trust a cache, and runs too seldom to gain from one.
_RELEASE = re.compile(r"(?i)release|publish|deploy")
_WORKFLOW = re.compile(r"\.(?:github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_DOCKERFILE = re.compile(r"(?:^|[/.])(?:Docker|Container)file(?:\.\w+)?$")


def uncached_installs(code: Checkout) -> Iterator[Finding]:
    # A job that installs the project by name is there to try what was published.
    own = {manifest.name for manifest in code.project.manifests}
    return (found for found in _installs(code) if found.observed[-1].split()[-1] not in own)


def _installs(code: Checkout) -> Iterator[Finding]:
    for path in code.files:
        if _WORKFLOW.fullmatch(path) and not _RELEASE.search(path):
            yield from _workflow(path, code.text(path))
        elif path == ".gitlab-ci.yml":
            yield from _gitlab(path, code.text(path))
        elif _DOCKERFILE.search(path):
            yield from _image(path, code.text(path))


def _document(text: str) -> dict[Any, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return as_mapping(YAML(typ="safe").load(text))
    except (YAMLError, ValueError, TypeError, LookupError, RecursionError):
        return {}


def _scripts(value: Any) -> list[str]:
    """Only flat text. Aliases can make nested values vast."""
    return [
        part for part in (value if isinstance(value, list) else [value]) if isinstance(part, str)
    ]


def _workflow(path: str, text: str) -> Iterator[Finding]:
    for name, job in as_mapping(_document(text).get("jobs")).items():
        listed = as_mapping(job).get("steps")
        steps = [as_mapping(step) for step in listed] if isinstance(listed, list) else []
        keeps_its_disk = "self-hosted" in _scripts(as_mapping(job).get("runs-on"))
        if not (keeps_its_disk or _RELEASE.search(str(name)) or any(map(_caches, steps))):
            scripts = [script for step in steps for script in _scripts(step.get("run"))]
            action = "Set `cache:` on the setup action, or add an `actions/cache` step."
            yield from _job(path, text, str(name), scripts, action)


def _caches(step: dict[Any, Any]) -> bool:
    """A cache that is switched off in so many words is a decision, and counts too."""
    has_setting = any("cache" in str(key) for key in as_mapping(step.get("with")))
    return has_setting or any(map(_CACHING_ACTION.search, _scripts(step.get("uses"))))


def _gitlab(path: str, text: str) -> Iterator[Finding]:
    document = _document(text)
    if document.keys() & {"cache", "include"} or "cache" in as_mapping(document.get("default")):
        return
    for name, job in document.items():
        if (
            isinstance(job, dict)
            and not job.keys() & {"cache", "extends"}
            and not _RELEASE.search(str(name))
        ):
            scripts = _scripts(job.get("before_script")) + _scripts(job.get("script"))
            yield from _job(path, text, str(name), scripts, "Give the job a `cache:` key.")


def _job(path: str, text: str, name: str, scripts: list[str], action: str) -> Iterator[Finding]:
    if installs := _INSTALL.findall("\n".join(scripts)):
        command = min(installs, key=_is_one_tool).strip()
        start = re.search(rf"(?m)^ *{re.escape(name)}:", text)
        at = max(text.find(command, start.start() if start else 0), 0)
        yield Finding(
            rule="uncached-install",
            subject=name,
            title=f"The CI job `{name}` installs its dependencies with no cache",
            action=action,
            path=path,
            line=text.count("\n", 0, at) + 1,
            observed=(command,),
            score=0.1 if _is_one_tool(command) else 1,
        )


def _is_one_tool(command: str) -> bool:
    """Whether it installs packages by name, which is quicker than all that a project needs."""
    return bool(re.search(r"install (?:-(?:g|U|-upgrade) )*\w", command)) and " -r" not in command


def _image(path: str, text: str) -> Iterator[Finding]:
    copy = None
    has_installed = False
    for step in re.finditer(r"(?mi)^(FROM|COPY|ADD|RUN) (?:.*\\\n)*.*", text):
        install = _INSTALL.search(step[0]) if step[1].upper() == "RUN" else None
        if step[1].upper() == "FROM":
            copy, has_installed = None, False
        elif re.match(r"(?i)(?:COPY|ADD) (?:--(?:chown|link)\S* )*\./? ", step[0]):
            copy = step
        elif install and copy and not has_installed and "type=cache" not in step[0]:
            yield Finding(
                rule="uncached-install",
                subject=install[0].strip(),
                title="Any change to the sources makes this image install its dependencies again",
                action="Copy only the manifests, install, and then copy the rest.",
                path=path,
                line=text.count("\n", 0, step.start()) + 1,
                observed=(copy[0], install[0].strip()),
                score=1,
            )
        has_installed = has_installed or bool(install)
