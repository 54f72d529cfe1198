"""Planted cases, each beside look-alikes that must not be reported."""

import json

from ledger.analysis.code.parsers.parse import read_source
from tests.analysis.repos import commit, names, tangled, titles, write

PROJECT = """
    [project]
    name = "shop"
    dependencies = ["PyYAML>=6", "requests", "gunicorn", "python-dateutil", "flask"]
    [project.scripts]
    shop = "shop.cli:start"
    [dependency-groups]
    dev = ["pytest"]
"""


def test_dead_code_allows_for_all_that_can_reach_a_definition(ledger, tmp_path):
    files = {
        "pyproject.toml": PROJECT,
        "README.md": "Call `described()`.",
        "templates/page.html": "{{ cart.in_template() }}",
        "shop/__init__.py": "from .cli import exported\n",
        "shop/other.py": "def namesake(): ...\nnamesake()\n",
        "shop/cli.py": """
            from flask import Flask, views
            __all__ = ["listed"]
            app = Flask(__name__)
            OLD_LIMIT = 3
            def start(): return Cart().total()
            def exported(): ...
            def listed(): ...
            def described(): ...
            def namesake(): ...
            @app.route("/")
            def index(): ...
            def handle_refund(): ...
            globals()[f"handle_{app.name}"]
            class UpgraderNoOp: ...
            globals()[f"Upgrader{app.name}"]
            class Page(views.View):
                def dispatch_request(self): ...
            class Cart:
                def total(self): ...
                def in_template(self): ...
                def _recount(self): ...
            class Converter:
                def to_python(self): ...
            app.register(Converter)
            class Abandoned:
                def also_unused(self): ...
            # Nothing calls recursive.
            def recursive(n):
                "recursive"
                return recursive(n - 1)
        """,
        "tests/test_cli.py": "def test_it(): ...\ndef leftover(): ...\n",
        "internal/pay.go": "package pay\n// Refund refunds.\nfunc Refund() {}\nfunc init() {}\n",
        "client/api.go": "package client\nfunc Public() {}\nfunc hidden() {}\n",
        "web/cart.ts": "import a from 'a'\nexport function shown() {}\nconst lost = () => a\n",
        "src/lib.rs": "#[test] // quick\nfn checks() {}\npub fn open() {}\nfn closed() {}\n",
    }
    assert names(ledger.analyze("dead-code", write(tmp_path, files))) == {
        *("OLD_LIMIT", "namesake", "Cart._recount", "Abandoned", "recursive", "leftover"),
        *("Refund", "hidden", "lost", "closed"),
    }


def test_dependencies_are_compared_with_imports(ledger, tmp_path):
    files = {
        "pyproject.toml": PROJECT,
        "src/shop/__init__.py": "",
        "src/shop/a.py": "import yaml, os, numpy\nfrom . import b\nrequests = []\n",
        "src/shop/b.py": "from shop.c import thing\nimport flask, dateutil.parser\n",
        "src/shop/c.py": """
            import shop.a
            from . import d
            try:
                import ujson
            except ImportError:
                ujson = None
        """,
        "src/shop/d.py": """
            if TYPE_CHECKING:
                from . import c
            def late():
                from . import c
        """,
        "tools/once.py": '# /// script\n# dependencies = ["rich"]\n# ///\nimport rich\n',
        "tests/test_a.py": "import pytest, helpers, shop.a\n",
        "tests/helpers.py": "",
        "web/package.json": '{"name": "web", "dependencies": {"left-pad": "1", "vue": "3"}}',
        "web/a.ts": "import 'vue'\nimport 'node:fs'\nimport 'repl'\nimport { b } from './b.js'\n",
        "web/b.ts": "import type { A } from './a'\nimport x from '@scope/missing/deep'\n",
        "web/src/app.ts": "import 'utils/money'\nimport '@/utils/money'\nexport type Cart = 1",
        "web/src/utils/money.ts": "import { Cart } from '../app'\n",
        "broken/package.json": "{",
        "tests/samples/coloured.py": "\x1b[1mdef",
    }
    found = ledger.analyze("dependencies", write(tmp_path, files))
    assert names(found, "undeclared") == {"numpy", "@scope/missing"}
    assert names(found, "unused") == {"requests", "left-pad"}
    assert names(found, "does-not-parse") == {"broken/package.json"}
    assert titles(found, "cycle") == [
        "Import cycle: `src/shop/a.py` → `src/shop/b.py` → `src/shop/c.py` → `src/shop/a.py`"
    ]


def test_the_import_graph_spans_checkouts(cli, tmp_path, snapshot):
    shop = write(
        tmp_path / "shop", {"app.py": "import money.tax\ndef f():\n import ui", "ui.py": ""}
    )
    write(shop, {"go.mod": "module x.test/shop", "main.go": 'package main\nimport "x.test/lib/db"'})
    lib = write(tmp_path / "lib", {"money/tax.py": "", "go.mod": "module x.test/lib"})
    write(lib, {"db/db.go": "package db\n"})
    drawn = {
        form: cli("analyze", "dependencies", shop, lib, "--graph", form).out
        for form in ("json", "mermaid", "dot")
    }
    assert [tuple(edge.values()) for edge in json.loads(drawn.pop("json"))["edges"]] == [
        ("shop/.", "lib/db", False),
        ("shop/app.py", "lib/money/tax.py", False),
        ("shop/app.py", "shop/ui.py", True),
    ]
    assert drawn == snapshot


def test_gaps_in_docs_and_tests(ledger, tmp_path, git):
    shop = tmp_path / "shop"
    commit(git, shop, {"old/sync.py": "def fetch_rates(): ...\n"})
    git(shop, "rm", "-r", "old")
    files = {
        "Makefile": "test:\n\tpytest\n",
        "shop/pay.py": """
            def charge():
                "Takes money."
                return fee()
            def fee(): ...
            def refund():
                "Gives it back."
            def _private(): ...
        """,
        "tests/test_pay.py": "from shop.pay import charge\ndef test_it(): charge()\n",
        "CHANGELOG.md": "Dropped `old/sync.py` and `make deploy`.",
        "docs/guide.md": "Rates come from `fetch_rates`, not from Django's `get_object_or_404()`.",
        "README.md": """
            See `old/sync.py`, `shop/pay.py`, `shop/ghost.py` and [the plan](docs/gone.md).
            Run `make test` or `make deploy`. Call `shop.pay.void_charge` or `old_helper()`.
            Create `shop/plugin.py`. `shop/tax.py` was removed. Edit `app/views.py`.
        """,
    }
    found = ledger.analyze("gaps", commit(git, shop, files))
    assert names(found, "untested") == {"refund"}
    assert {title.split("`")[3] for title in titles(found, "missing")} == {
        *("old/sync.py", "shop/ghost.py", "docs/gone.md", "make deploy"),
        *("shop.pay.void_charge", "old_helper", "fetch_rates"),
    }


def test_a_method_of_an_object_that_is_handed_over_is_not_dead(ledger, tmp_path):
    source = "import { site } from 'kit'\nsite({ onBuild() {} })\nfunction forgotten() {}\n"
    found = ledger.analyze("dead-code", write(tmp_path, {"site.ts": source}))
    assert names(found) == {"forgotten"}


def test_an_undeclared_package_is_urgent_only_if_nothing_installs_it(ledger, tmp_path):
    files = {
        "pyproject.toml": PROJECT,
        "uv.lock": 'name = "jinja2"',
        "shop/__init__.py": "import jinja2, numpy\nif jinja2:\n    import trio\n",
    }
    found = ledger.analyze("dependencies", write(tmp_path, files)).findings
    levels = {f.title.split("`")[1]: f.severity for f in found if f.rule == "undeclared"}
    assert levels == {"numpy": "high", "jinja2": "low", "trio": "low"}


def test_perf_reads_reports_pipelines_and_sizes(ledger, tmp_path, git):
    step = {"name": "Build", "started_at": "2026-01-01T10:00:00Z"}
    files = {
        ".gitignore": "reports/\n",
        "tests/test_pay.py": "def test_polls(): ...\ndef test_slow(): ...\n",
        "vendor/theirs.bin": "0" * 3_000_000,
        "model.bin": "0" * 3_000_000,
        "Dockerfile": "FROM python\nCOPY . .\nRUN pip install -r requirements.txt\n",
        "good/Dockerfile": "FROM node\nCOPY package.json .\nRUN npm ci\nCOPY . .\n",
        ".github/workflows/ci.yml": """
            jobs:
              cold:
                steps: [{uses: actions/setup-node@v4}, {run: npm ci}]
              warm:
                steps: [{uses: actions/setup-node@v4, with: {cache: npm}}, {run: npm ci}]
        """,
    }
    shop = commit(git, tmp_path / "shop", files)
    before = set(titles(ledger.analyze("perf", shop)))
    assert before == {
        "`model.bin` weighs 3.0 MB",
        "The CI job `cold` installs its dependencies with no cache",
        "Any change to the sources makes this image install its dependencies again",
    }
    jobs = [{"name": "test", "steps": [step | {"completed_at": "2026-01-01T10:05:00Z"}]}]
    reports = {
        "reports/jobs.json": json.dumps({"jobs": jobs}),
        "reports/half-written.xml": "<testsuite><testcase",
        "reports/junit.xml": """
            <testsuite><testcase classname="tests.test_pay" name="test_slow[eur]" time="12.5"/>
            <testcase classname="tests.test_pay" name="test_polls" time="0.2"/></testsuite>
        """,
    }
    found = ledger.analyze("perf", write(shop, reports)).findings
    assert {(f.path, f.line, f.seconds) for f in found if f.title not in before} == {
        ("tests/test_pay.py", 2, 12.5),
        ("reports/jobs.json", None, 300),
    }


def test_refactor_weighs_complexity_by_churn_and_coverage(ledger, tmp_path, git):
    shop = tmp_path / "shop"
    files = {f"{name}.py": tangled(name) for name in ("calm", "hot", "bare")}
    commit(git, shop, files | {"simple.py": tangled("simple", 2)})
    commit(git, shop, {"parser.py": f"# Generated from a grammar.\n{tangled('machine')}"})
    for edit in range(8):
        commit(git, shop, {"hot.py": f"{tangled('hot')}x = {edit}\n"})
    git(shop, "mv", "hot.py", "moved.py")
    commit(git, shop)
    write(shop, {"lcov.info": "SF:/ci/bare.py\nDA:1,1\nDA:2,0\nend_of_record\n"})
    found = ledger.analyze("refactor", shop)
    assert titles(found) == [
        f"`{name}` has a cognitive complexity of 21" for name in ("hot", "bare", "calm")
    ]
    assert "9 recent commits" in found.findings[0].evidence[0].quote
    assert "tests run 0%" in found.findings[1].evidence[0].quote


def test_complexity_is_counted_alike_in_each_language():
    sources = {
        "a.py": "def f():\n for x in y:\n  if a and b and c: g()\n  elif d: g()\n  else: g()\n",
        "a.go": "package a\nfunc f() { for { if a && b && c {} else if d {} else {} } }\n",
        "a.ts": "const f = () => { for (;;) { if (a && b && c) {} else if (d) {} else {} } }",
        "a.rs": "fn f() { loop { if a && b && c {} else if d {} else {} } }",
        "A.java": "class A { void f() { for (;;) if (a && b && c) {} else if (d) {} else {} } }",
    }
    scores = {
        path: read_source(path, text).symbols[-1].complexity for path, text in sources.items()
    }
    assert scores == dict.fromkeys(sources, 6)


def test_broken_python_is_told_from_python_that_is_newer_than_ours():
    newer = ["class A[T]: pass", "type X = int", 'f"{a["b"]}"', 't"a"', "try: a\nexcept A, B: b"]
    assert [text for text in newer if read_source("a.py", text).error] == []
    broken = ["def f(:", "    b", "print 'x'", "f'{a", "<<<<<<< ours"]
    assert [read_source("a.py", f"a = 1\n{text}\n").error[0] for text in broken] == [2] * 5


def test_neither_prose_nor_a_file_name_hides_a_dead_function(ledger, tmp_path):
    files = {
        "README.md": "A legacy shop. Call `start`.",
        "shop/config.py": "DEBUG = 1\ndef legacy(): ...\ndef start(): ...\n",
        "gunicorn_config.py": "def post_fork(server, worker): ...\n",
    }
    assert names(ledger.analyze("dead-code", write(tmp_path, files))) == {"legacy"}


def test_a_setup_script_need_not_declare_setuptools(ledger, tmp_path):
    files = {"setup.py": "import setuptools, numpy\nsetuptools.setup(name='shop')\n"}
    assert names(ledger.analyze("dependencies", write(tmp_path, files))) == {"numpy"}


def test_docs_are_stale_for_what_they_call_but_not_for_what_they_suppose(ledger, tmp_path):
    guide = """
        Call `shop.cart.empty()` or `add_item()`, or your `show_cart()`:

            {% macro show_cart() %}

            from shop.cart import refund

        Then the pages would be at `docs/a.md` and
        `docs/b.md`. The rest is in `docs/c.md`, and not the single
        large `docs/d.md` of old. Each day has a `docs/YYYY/MM.md`.

        .. _`shop.cart.gift_cards`:

        See :ref:`shop.cart.tax_rules`, {ref}`shop.cart.tax_rates` and `shop.cart.old_carts`_.
    """
    files = {"shop/__init__.py": "", "shop/cart.py": "", "docs/guide.md": guide}
    found = ledger.analyze("gaps", write(tmp_path, files)).findings
    assert {finding.title.split("`")[3]: finding.severity for finding in found} == {
        "shop.cart.empty": "medium",
        "shop.cart.refund": "medium",
        "docs/c.md": "medium",
        "add_item": "low",
    }


def test_a_page_may_name_a_fixture_beside_it(ledger, tmp_path):
    files = {"cases/run.py": "", "evals/cases/fixtures/README.md": ""}
    files["evals/GUIDE.md"] = "See `cases/fixtures/README.md` and `cases/fixtures/GONE.md`."
    found = titles(ledger.analyze("gaps", write(tmp_path, files)), "missing")
    assert [title.split("`")[3] for title in found] == ["cases/fixtures/GONE.md"]


def test_unused_code_is_never_urgent_and_none_is_to_be_deleted(ledger, tmp_path):
    files = {
        "app.py": "def opened(): ...\ndef _closed(): ...\n",
        "extend.ts": 'import "lib"\ndeclare module "lib" { interface Options { a: 1 } }\n',
        "src/api.test-d.ts": 'import "lib"\nconst checked: number = 1\n',
        "ops.go": "package a\nfunc (a add) isOp() {}\nfunc (s sub) isOp() {}\n",
    }
    for folder in ("__testfixtures__", "templates", "tutorial", "generated", "vendor"):
        files[f"{folder}/a.py"] = "def _sample(): ...\n"
    found = ledger.analyze("dead-code", write(tmp_path, files)).findings
    assert {f.title.split("`")[1]: f.severity for f in found} == {
        "_closed": "low",
        "opened": "low",
    }
    assert not any("delete" in finding.action.lower() for finding in found)


def test_a_fuzz_harness_needs_no_test(ledger, tmp_path):
    files = {"a.go": "package a\nfunc Parse() {}\nfunc Print() {}\n"}
    files["parse_fuzz.go"] = "package a\nfunc FuzzParse() { Parse() }\n"
    assert names(ledger.analyze("gaps", write(tmp_path, files)), "untested") == {"Print"}


def test_a_package_that_comes_by_luck_matters_once_much_relies_on_it(ledger, tmp_path):
    files = {f"src/{n}.js": 'import "signer"\n' for n in range(5)}
    files["src/main.js"] = 'import "auth"\nimport "colours"\nimport "virtual-routes"\n'
    files["package.json"] = json.dumps({"name": "shop", "dependencies": {"auth": "1"}})
    files["yarn.lock"] = "auth@1:\nsigner@1:\ncolours@1:\n"
    found = ledger.analyze("dependencies", write(tmp_path, files)).findings
    assert {f.title.split("`")[1]: f.severity for f in found} == {
        "signer": "medium",
        "colours": "low",
        "virtual-routes": "low",
    }


def test_each_stale_page_is_one_priority_and_style_is_none(ledger, tmp_path):
    files = {
        "app.py": tangled("knot", depth=12) + "\ndef _unused(): ...\n",
        "README.md": "See [a](docs/a.md).\nSee [b](docs/b.md).\n",
        "README.de.md": "Siehe [a](docs/a.md).\n",
        "docs/guide.md": "See [c](c.md).\n",
    }
    shop = write(tmp_path / "shop", files)
    ledger.analyze(None, shop)
    report = ledger.project("priority", repo=shop)
    shown = [(e.name, len(e.alike)) for e in report.data.entries if e.level != "low"]
    assert shown == [("gaps", 2), ("gaps", 0)]
    assert "Seen: See [c](c.md)." in str(report)


def test_a_workflow_that_is_no_sound_yaml_is_passed_over_quietly(ledger, tmp_path, recwarn):
    texts = ["? [a, {b: [c]}]\n: 1", 'a: !!int ""', "a: &x 1\nb: &x 2"]
    files = {f".github/workflows/{n}.yml": text for n, text in enumerate(texts)}
    assert ledger.analyze("perf", write(tmp_path, files)).findings == []
    assert not recwarn
