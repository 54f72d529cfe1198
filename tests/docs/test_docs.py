import re

from ledger.example import reviewed_example_ledger
from tests.docs.examples import PAGES, blocks
from tests.docs.reference import DOCS, commands, pages


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_pages_are_current():
    outdated = [path.name for path, text in pages().items() if path.read_text() != text]
    assert outdated == [], "run `python -m tests.docs.reference`"


def test_every_command_has_an_example():
    for name, command in commands():
        assert f"ledger {name}" in command.help.partition("Example")[2], name


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_readme_shows_notes_that_its_prompts_get():
    [shown] = blocks(PAGES[0], "text")
    with reviewed_example_ledger() as ledger:
        for moment in shown.split("\n\n"):
            prompt, notes = moment.removeprefix("> ").split("\n", 1)
            served = ledger.recall(session=prompt, on="prompt", text=prompt, repo="shop")
            quoted = re.split(r"(?<=\]) ", " ".join(notes.split()))
            assert set(quoted) <= {note.text for note in served}


def test_the_manual_shows_what_init_prints(cli):
    [shown] = blocks(DOCS / "brief.md", "markdown")
    assert cli("init", "--no-hooks").out.startswith(shown.removesuffix("...\n"))


def test_the_architecture_page_names_files_that_exist():
    root = PAGES[0].parent
    text = (root / "docs/architecture.md").read_text()
    paths = re.findall(r"`((?:ledger|commands|projectors|schemas)/[a-z_/.]*)`", text)
    assert paths
    assert [path for path in paths if not (root / path).exists()] == []
