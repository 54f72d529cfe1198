"""Scores `ledger blame` against the true labels of a repository that Entire has recorded.

    python -m tests.benchmarks.blame REPOSITORY [--keep FOLDER] [--files N] [--withhold]

A commit's `Entire-Checkpoint` trailers name its sessions. The transcripts are imported into a new
home, and the main branch is copied with no trailer, note or remote, and with a new hash for every
commit. Then each file that a labelled commit changed is blamed, and its long lines are counted.
A commit with no label may still be a held session's, so `--withhold` leaves every second session
out, and so makes commits that are known not to be.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random

from ledger import Ledger
from ledger.callers import PERSON
from ledger.codebase.git import Git
from ledger.errors import InvalidInputError
from tests.benchmarks import measuring

MIN_LINE_CHARS = 30
MAX_TRANSCRIPT_BYTES = 200_000_000
TIMED_FILES = 15
TRAILER = re.compile(rb"(?m)^[ \t]*Entire-[\w-]+:.*\n?")


def git(folder, *arguments, stdin=None):
    command = ["git", "-C", folder, *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def extract_sessions(source, folder):
    """Saves the longest transcript of each session, and returns the sessions of each checkpoint."""
    sessions, longest = defaultdict(set), {}
    patterns = ("refs/**/entire/checkpoints/v1", "refs/entire/checkpoints")
    folder.mkdir()
    with Git(source) as reader:
        for ref in git(source, "for-each-ref", "--format=%(refname)", *patterns).decode().split():
            listed = git(source, "ls-tree", "-r", "-l", ref).decode()
            for size, place in re.findall(r"(?m) (\d+)\t(.*)full\.jsonl$", listed):
                with suppress(ValueError, KeyError):
                    about = json.loads(reader.blob(f"{ref}:{place}metadata.json", 10**7))
                    session = re.sub(r"^\d{4}-\d\d-\d\d-", "", about["session_id"])
                    found = (int(size), f"{ref}:{place}full.jsonl")
                    sessions[about["checkpoint_id"]].add(session)
                    longest[session] = max(found, longest.get(session, found))
        for session, (_, name) in longest.items():
            (folder / f"{session}.jsonl").write_bytes(reader.blob(name, MAX_TRANSCRIPT_BYTES))
    return sessions


def stripped_clone(source, clone):
    """Returns the checkpoints that each new commit once named. Dates and authors stay."""
    git(clone.parent, "init", "-q", "-b", "main", clone)
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (borrowed := clone / ".git/objects/info/alternates").write_bytes(objects)
    new, checkpoints = {}, {}
    with Git(source) as reader:
        for sha in reader.run("rev-list", "--reverse", "--topo-order", "HEAD", "--").split():
            header, _, message = git(source, "cat-file", "commit", sha).partition(b"\n\n")
            kept = b"".join(
                re.findall(rb"(?m)^(?:tree|parent|author|committer) .*\n", header + b"\n")
            )
            kept = re.sub(rb"(?m)(?<=^parent )\w+", lambda old: new[old[0].decode()], kept)
            body = kept + b"stripped yes\n\n" + TRAILER.sub(b"", message).rstrip() + b"\n"
            store = ("hash-object", "-w", "-t", "commit", "--literally", "--stdin")
            new[sha] = head = git(clone, *store, stdin=body).strip()
            named = re.findall(rb"Entire-Checkpoint: *(\w+)", message)
            checkpoints[head.decode()] = [name.decode() for name in named]
    git(clone, "reset", "-q", "--hard", head)
    git(clone, "repack", "-adq")
    borrowed.unlink()  # The old commits are out of reach from here on.
    return checkpoints


def prepare(source, folder, withhold):
    """The sessions of each commit that has a trailer. A folder that is prepared is used again."""
    if not (saved := folder / "labels.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        sessions = extract_sessions(source, folder / "history")
        labels = {
            sha: sorted({session for name in named for session in sessions[name]})
            for sha, named in stripped_clone(source, folder / "clone").items()
            if named
        }
        for transcript in sorted((folder / "history").iterdir())[::2] if withhold else ():
            transcript.unlink()
        Ledger(folder / "home", caller=PERSON).ingest(folder / "history")
        saved.write_text(json.dumps(labels))
    return json.loads(saved.read_text())


def files_of(clone, commits):
    options = ("--stdin", "-r", "-z", "--name-only")
    changed = git(clone, "diff-tree", *options, stdin=commits.encode())
    present = git(clone, "ls-files", "-z")
    return sorted({*changed.decode().split("\0")} & {*present.decode().split("\0")} - {""})


def kind_of(true, held):
    if not true:
        return "no label"
    return "held" if true <= held else "partly held" if true & held else "not held"


def outcomes(ledger, clone, files, labels):
    """For each long line: its kind of commit, the verdict, its file, and what blame said."""
    held = {row["id"] for row in ledger.sql("SELECT id FROM sessions")}
    for file in files:
        with suppress(InvalidInputError):  # It is not text.
            for line in ledger.blame(clone / file).lines:
                if len(line.text.strip()) >= MIN_LINE_CHARS:
                    true = set(labels.get(line.commit, ()))
                    kind = kind_of(true, held)
                    verdict = "right" if line.session in true else "wrong"
                    yield kind, verdict if line.session else "unknown", file, line


def report(found):
    counts = Counter((kind, verdict) for kind, verdict, *_ in found)
    print("| Commit's session | Lines | Right | Another | Unknown |\n|---|--:|--:|--:|--:|")
    for kind in ("held", "partly held", "not held", "no label"):
        row = [counts[kind, verdict] for verdict in ("right", "wrong", "unknown")]
        shares = " | ".join(f"{count / (sum(row) or 1):.1%}" for count in row)
        print(f"| {kind} | {sum(row):,} | {shares} |")


def report_speed(home, clone, files):
    extra = []
    for file in files[:: max(1, len(files) // TIMED_FILES)]:
        ours = measuring.run_ledger(home, "blame", clone / file, check=False)
        theirs = measuring.process(["git", "-C", clone, "blame", file])
        extra.append((ours.cpu - theirs.cpu) / measuring.floor().cpu)
    extra.sort()
    print(
        f"\nBeyond `git blame`, by CPU, over {len(extra)} files:"
        f" median {extra[len(extra) // 2]:.1f} floors, most {extra[-1]:.1f}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a clone, with its checkpoints fetched")
    parser.add_argument("--keep", type=Path, help="where to keep the copy and the home")
    parser.add_argument("--files", type=int, help="blame only this many, drawn with a fixed seed")
    parser.add_argument("--withhold", action="store_true", help="import half of the sessions")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        labels = prepare(options.repository.absolute(), folder, options.withhold)
        clone, ledger = folder / "clone", Ledger(folder / "home", caller=PERSON)
        files = files_of(clone, "".join(f"{sha}\n" for sha in labels))
        files = Random(0).sample(files, min(options.files or len(files), len(files)))
        report(outcomes(ledger, clone, files, labels))
        report_speed(folder / "home", clone, files)


if __name__ == "__main__":
    main()
