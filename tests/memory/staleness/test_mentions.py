import pytest

from ledger.memory.staleness.mentions import mentions


@pytest.mark.parametrize(
    ("text", "kind", "names"),
    [
        ("See src/app.py:12, (a.md) and the Makefile.", "path", "src/app.py a.md Makefile"),
        ("Run `go build ./cmd/shop/...` on api/**/*.proto.", "path", "cmd/shop api"),
        ("Edit **app/(auth)/[id]/page.tsx** first.", "path", "app/(auth)/[id]/page.tsx"),
        ("Edit /home/me/shop/a.py, /etc/hosts or ~/.zshrc.", "path", "a.py"),
        ("The migrations folder grows.", "path", "migrations"),
        ("Read https://example.com/docs/a.md on branch docs/new.", "path", ""),
        ("Name files in snake case, e.g. src/app.py or src/db.py.", "path", ""),
        ("There is no setup.py; `old/run.sh` was removed.", "path", ""),
        ("Call loadAll, save(), Store.open or MAX_SIZE.", "symbol", "loadAll save open MAX_SIZE"),
        ("The Order class is in tests/a.py::test_it.", "symbol", "Order test_it"),
        ("Push `main` to GitHub. Orders matter.", "symbol", ""),
        ("Run make -j4 check, then pnpm --filter web run test:e2e.", "target", "test:e2e check"),
        ("Use ./gradlew jar, `tox -e lint` or `shopctl sync`.", "target", "jar lint shopctl"),
        ("You can just check the logs; npm install is slow.", "target", ""),
        ("Format with just fmt.", "target", "fmt"),
    ],
)
def test_prose_yields_what_it_names_and_no_more(text, kind, names):
    found = mentions(text, "/home/me/shop")
    assert [m.name for m in found if m.kind == kind and not m.faint] == names.split()


@pytest.mark.parametrize(
    "text", ["Run `npm test` in `apps/web/`.", "cd web && npm test", "yarn workspace @a/web test"]
)
def test_a_script_is_placed_in_its_package(text):
    assert [m.within for m in mentions(text) if m.kind == "target"] == ["web"]
