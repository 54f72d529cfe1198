"""Things of which a project usually picks one."""

from typing import NamedTuple

from ledger.text.english import base_form


class ToolFamily(NamedTuple):
    """`purpose` holds the stems of words that only say what its members are for."""

    name: str
    members: frozenset[str]
    purpose: frozenset[str]


_PACKAGES = "package dependency deps install manager management manage add script test build"
_TESTS = "test runner framework unit suite"
_FORMATTING = "format formatter code"
_LINTING = "lint linter code"
_TABLE = (
    ("Python package manager", "pip pipenv poetry uv pdm conda hatch rye", _PACKAGES),
    ("JavaScript package manager", "npm yarn pnpm bun", _PACKAGES),
    ("JVM build tool", "maven mvn gradle sbt bazel", _PACKAGES),
    ("Haskell build tool", "cabal stack", _PACKAGES),
    ("Apple package manager", "cocoapods carthage swiftpm", _PACKAGES),
    ("C++ package manager", "conan vcpkg", _PACKAGES),
    ("C build system", "cmake meson autotools bazel", "build system"),
    ("bundler", "webpack vite rollup parcel rspack turbopack", "build bundle bundler"),
    ("Python test runner", "pytest unittest nose", _TESTS),
    ("JavaScript test runner", "jest vitest mocha jasmine ava", _TESTS),
    ("browser test runner", "playwright cypress selenium puppeteer", f"{_TESTS} browser e2e"),
    ("Ruby test runner", "rspec minitest", _TESTS),
    ("JVM test runner", "junit testng spock", _TESTS),
    (".NET test runner", "xunit nunit mstest", _TESTS),
    ("PHP test runner", "phpunit pest", _TESTS),
    ("Python formatter", "black yapf autopep8 ruff", _FORMATTING),
    ("Python linter", "flake8 pylint ruff", _LINTING),
    ("Python type checker", "mypy pyright pyre", "type check checker typecheck"),
    ("JavaScript formatter", "prettier biome dprint", _FORMATTING),
    ("JavaScript linter", "eslint tslint biome oxlint", _LINTING),
    ("database", "postgres mysql mariadb sqlite mongodb", "database db data store"),
    ("CI service", "github-actions gitlab-ci circleci jenkins travis buildkite", "ci build"),
    ("hosting service", "heroku fly.io vercel netlify", "deploy host hosting app"),
    ("container engine", "docker podman", "container image build"),
    ("infrastructure tool", "terraform opentofu pulumi cloudformation", "infrastructure infra"),
    ("version control system", "git mercurial svn jj", "version control"),
    ("UI framework", "react vue svelte angular", "ui frontend framework"),
    ("Python web framework", "django flask fastapi", "web framework"),
    ("indentation", "tabs spaces", "indent indentation"),
    ("quote style", "single-quotes double-quotes", "string"),
)
FAMILIES = tuple(
    ToolFamily(name, frozenset(members.split()), frozenset(map(base_form, purpose.split())))
    for name, members, purpose in _TABLE
)
MEMBERS = frozenset(member for family in FAMILIES for member in family.members)

OTHER_NAMES = {
    "postgresql": "postgres",
    "mvn": "maven",
    "gradlew": "gradle",
    "./gradlew": "gradle",
    "./mvnw": "maven",
    "pip3": "pip",
    "hg": "mercurial",
}

ALSO_PLAIN_WORDS = frozenset({"stack", "black", "spaces", "tabs", "react", "pest", "nose", "hatch"})
"""These name a tool only after a word such as `use` or `with`."""

OPPOSITES = (
    {"before", "after"},
    {"enabled", "disabled"},
    {"enable", "disable"},
    {"on", "off"},
    {"true", "false"},
    {"allowed", "forbidden", "banned"},
    {"required", "optional"},
    {"public", "private"},
    {"include", "exclude"},
    {"uppercase", "lowercase"},
    {"absolute", "relative"},
    {"automatically", "manually"},
)
