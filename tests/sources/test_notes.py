import time

from ledger.schemas.documents import DocumentRecorded
from ledger.sources.notes import MAX_PART_CHARS
from tests.sources.reading import Reading, write


def notes(path):
    return Reading(path).of(DocumentRecorded)


def test_an_edited_note_is_a_higher_revision(tmp_path):
    (before,) = notes(write(tmp_path / "tea.md", "# Tea\nGreen"))
    time.sleep(0.02)  # The file system's clock ticks coarsely.
    (after,) = notes(write(tmp_path / "tea.md", "# Tea\nBlack"))
    assert (after.key, after.title, after.text) == (before.key, "Tea", "# Tea\nBlack")
    assert after.revision > before.revision


def test_a_long_note_comes_in_parts_that_lose_nothing(tmp_path):
    text = "\n\n".join(f"## Day {n}\n{'word ' * 200}end" for n in range(50))
    parts = notes(write(tmp_path / "diary.txt", text))
    assert len(parts) > 1
    assert "".join(part.text for part in parts) == text
    for part in parts:
        assert len(part.text) <= MAX_PART_CHARS
        assert part.text.startswith(text.split("\n")[part.line - 1] + "\nword")


def test_files_of_agents_exports_and_knowledge_folders_are_not_notes(tmp_path):
    for name in (
        *("session/tool-results/out.txt", "projects/shop/memory/MEMORY.md", ".codex/AGENTS.md"),
        *("export/README.md", "export/conversations.json", "export/mine.md"),
        *("facts/index.json", "facts/README.md", "facts/repos/shop/build.md"),
        *("wiki/agents/README.md", "wiki/node_modules/a/README.md"),
    ):
        write(tmp_path / name, name)
    assert [note.text for note in notes(tmp_path)] == ["export/mine.md", "wiki/agents/README.md"]


def test_a_note_that_quotes_a_chat_line_is_still_a_note(tmp_path):
    text = 'Format\n```\n{"role": "user", "content": "Hi"}\n```'
    assert [note.text for note in notes(write(tmp_path / "a.md", text))] == [text]


def test_another_encoding_is_reported(tmp_path):
    found = Reading(write(tmp_path / "a.txt", "Café".encode("cp1252")))
    assert "not UTF-8" in found.problems[0].reason


def test_a_note_is_added_again_only_when_its_text_changes(ledger, tmp_path):
    note = tmp_path / "plan.md"
    for text, added in (("First.", 1), ("First.", None), ("Other.", 1), ("First.", 1)):
        time.sleep(0.01)
        note.write_text(text)
        assert ledger.ingest(note).added.get("document.recorded") == added
    assert ledger.sql("SELECT text FROM documents") == [{"text": "First."}]


def test_any_line_ending_gives_the_same_note(tmp_path):
    [note] = Reading(write(tmp_path / "tea.md", "# Tea\r\rSteep.\r\nPour.")).records
    assert (note.title, note.text) == ("Tea", "# Tea\n\nSteep.\nPour.")
