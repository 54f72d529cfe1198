"""Whole processes of other tools, side by side with ours, on the same input."""

import json
import os
import shutil
from functools import partial

from ledger.agents.hosts.protocol import Sample, find_host
from tests.benchmarks import ingest
from tests.benchmarks.hooks import settle
from tests.benchmarks.measuring import compare, mb, ms, process, ratio, table, total

SECONDS = 1
NOTES = 10
NOTE = "The staging database of team {} is reset on Mondays."
QUIET_INIT = ["--no-hooks", "--no-global", "--no-watch", "--no-backfill", "--no-claude-md"]


def report(bench):
    if bench.options.projectmem:
        _table("projectmem", _projectmem(bench), f"Both start from the same {NOTES} notes.")
    if bench.options.deja:
        _table("deja-vu", _deja(bench), "Both hold the history.")


def _table(peer, pairs, note):
    rows = []
    for name, *contestants in pairs:
        ours, theirs = compare(contestants, SECONDS)
        rows.append([name, ms(ours), ms(theirs), ratio(ours, theirs), f"{mb(ours)} / {mb(theirs)}"])
    header = ["Work", "`ledger` ms", f"{peer} ms", "Ours over theirs", "MB, ours / theirs"]
    table(f"Against {peer}", header, rows, note)


def _projectmem(bench):
    subject = bench.subject("beside-projectmem")
    subject.checkout = bench.empty_checkout("noted")

    def theirs(*words):
        return process([bench.options.projectmem, *words], cwd=subject.checkout)

    theirs("init", *QUIET_INIT)
    for text in map(NOTE.format, range(NOTES)):
        theirs("note", text)
        subject.ledger.remember(text, repo=subject.checkout)
    ours = subject.run
    yield "print a brief", partial(ours, "project", "bootstrap"), partial(theirs, "brief")
    yield "search", partial(ours, "search", "staging"), partial(theirs, "search", "staging")
    texts = (NOTE.format(number) for number in range(NOTES, 1000))
    for verb in ("remember", "append"):
        pair = [partial(_write, run, word, texts) for run, word in ((ours, verb), (theirs, "note"))]
        yield f"write a note, with `{verb}`", *pair


def _write(run, verb, texts):
    return run(verb, next(texts))


def _deja(bench):
    """Only commands that open no connection. It reads a copy, laid out as Claude Code does."""
    home, subject = bench.folder / "deja", bench.subject("beside-deja", bench.options.history)
    shutil.copytree(subject.history, home / ".claude" / "projects" / "history")
    place = {"cwd": subject.checkout, "env": os.environ | {"HOME": str(home)}}

    def theirs(*words, **options):
        return process([bench.options.deja, *words], **place, **options)

    def indexed():
        return total([ingest.afresh(subject), subject.run("search", "index")])

    index = partial(theirs, "index", "--rebuild", whole_tree=True)
    yield "import and index", indexed, index
    for name, text in {"two words": subject.keywords, "a sentence": subject.question}.items():
        yield f"search, {name}", *(partial(run, "search", text) for run in (subject.run, theirs))
    words = (subject.question, "make test", "It is fixed.")
    payloads = find_host("claude-code").payloads(Sample("timed", str(subject.checkout), *words))
    ours = partial(subject.run, "append", "--hook", "claude-code")
    hooks = {"PreToolUse": "tool", "UserPromptSubmit": "prompt", "SessionStart": "context"}
    for event, hook in hooks.items():
        stdin = json.dumps(payloads[event])
        pair = partial(ours, stdin=stdin), partial(theirs, f"hook-{hook}", stdin=stdin)
        yield f"hook, {event}", *pair
    settle(bench, subject)
