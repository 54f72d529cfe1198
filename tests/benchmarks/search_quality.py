"""Evidence recall@10 of the shipped ingest and search, beside plain BM25.

python -m tests.benchmarks.search_quality [LOCOMO.json] [--history FOLDER [--key KEY]]
    [--embeddings]

LoCoMo is by Maharana et al. (snap-research/LoCoMo, CC BY-NC 4.0). The questions on the coding
history are model-labelled, with one right answer each. A key takes their place: JSON Lines, each
with a `kind`, a `later_prompt` and `answer_words`. A text states the lesson if it holds one word of
each list in `answer_words`. For the kind `reversed`, they are the words of what held in the end.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import tantivy

from ledger import Ledger
from ledger.memory.search.embeddings import switch_embeddings
from ledger.text.english import STOP_WORDS

LIMIT = 10
KEY_LIMIT = 5
QUESTIONS = Path(__file__).with_name("search_questions.jsonl")
LAYOUTS = {
    "a file a session, with captions": {},
    "a file a conversation, roles swapped, no captions": {"one_file": True, "captions": False},
}


def locomo(sample, folder, one_file=False, captions=True):
    """Ingests one conversation. Returns its ledger, and its questions of categories 1 to 4."""
    conversation = sample["conversation"]
    owner = conversation["speaker_b" if one_file else "speaker_a"]
    (folder / "chats").mkdir(parents=True)
    for session in filter(re.compile(r"session_\d+").fullmatch, conversation):
        time = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        with (folder / "chats" / f"{'all' if one_file else session}.jsonl").open("a") as file:
            for turn in conversation[session]:
                caption = turn.get("blip_caption", "") if captions else ""
                line = {
                    "id": turn["dia_id"],
                    "role": "user" if turn["speaker"] == owner else "assistant",
                    "name": turn["speaker"],
                    "content": f"{turn['text']} {caption}",
                    "timestamp": time.replace(tzinfo=UTC).isoformat(),
                }
                print(json.dumps(line), file=file)
    ledger = Ledger(folder / "home")
    ledger.ingest(folder / "chats")
    questions = [
        (qa["question"], set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
        for qa in sample["qa"]
        if qa["category"] <= 4
    ]
    return ledger, [(question, evidence) for question, evidence in questions if evidence]


def ingested(history, folder):
    ledger = Ledger(folder / "home")
    ledger.ingest(history)
    return ledger


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def coding_questions():
    return [(row["question"], set(row["evidence"])) for row in rows(QUESTIONS)]


def states(text, lesson):
    return all(any(word in text.lower() for word in words) for words in lesson["answer_words"])


def report_key(title, ledger, key):
    """How often the first hits state the lesson: in what they show, and anywhere in their text."""
    counts = {"Lessons": Counter(), "What replaced a reversed one": Counter()}
    for lesson in key:
        hits = ledger.search(lesson["later_prompt"], limit=KEY_LIMIT)
        count = [*counts.values()][lesson["kind"] == "reversed"]
        count["all"] += 1
        count["shown"] += any(states(hit.excerpt, lesson) for hit in hits)
        count["whole"] += any(states(hit.text, lesson) for hit in hits)
    for name, count in counts.items():
        figures = f"{count['shown']} shown, {count['whole']} in the whole text"
        print(f"{name}, {title}, top {KEY_LIMIT} ({count['all']} prompts): {figures}", flush=True)


def bm25(ledger):
    """Stemmed, without stop words, over every message with its speaker and every whole call."""
    analyzer = (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        .filter(tantivy.Filter.lowercase())
        .filter(tantivy.Filter.custom_stopword(list(STOP_WORDS)))
        .filter(tantivy.Filter.stemmer("english"))
        .build()
    )
    fields = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="plain")
    schema = fields.add_text_field("id", stored=True).build()
    index = tantivy.Index(schema)
    index.register_tokenizer("plain", analyzer)
    with ledger.read() as reading, index.writer(num_threads=1) as writer:
        for id, text in reading.execute(
            """SELECT source_id, concat_ws(' ', name, text) FROM messages UNION ALL
               SELECT source_id, concat_ws(' ', tool, target, input, output) FROM tool_calls"""
        ):
            writer.add_document(tantivy.Document(id=id or "", text=text))
    index.reload()
    searcher = index.searcher()

    def search(question):
        terms = (tantivy.Query.term_query(schema, "text", t) for t in analyzer.analyze(question))
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        return [searcher.doc(address)["id"][0] for _, address in searcher.search(query, LIMIT).hits]

    return search


def report(title, cases, embeddings):
    recalls = {}

    def measure(method, search, questions):
        shares = (len(wanted & set(search(text))) / len(wanted) for text, wanted in questions)
        recalls.setdefault(method, []).extend(shares)

    for ledger, questions in cases:

        def shipped(text, ledger=ledger):
            return [hit.source_id for hit in ledger.search(text, limit=LIMIT)]

        measure("BM25", bm25(ledger), questions)
        measure("ledger", shipped, questions)
        if embeddings:
            switch_embeddings(ledger, on=True)
            measure("with embeddings", shipped, questions)
    figures = ", ".join(f"{method} {100 * mean(shares):.1f}" for method, shares in recalls.items())
    print(f"{title} ({len(recalls['BM25'])} questions): {figures}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, nargs="?")
    parser.add_argument("--history", type=Path)
    parser.add_argument("--key", type=Path)
    parser.add_argument("--embeddings", action="store_true")
    options = parser.parse_args()
    if not options.history and (options.key or not options.locomo):
        parser.error("give LoCoMo or --history; --key needs --history")
    for title, layout in LAYOUTS.items() if options.locomo else ():
        samples = json.loads(options.locomo.read_text())
        with tempfile.TemporaryDirectory() as scratch:
            cases = (locomo(s, Path(scratch, s["sample_id"]), **layout) for s in samples)
            report(f"LoCoMo, {title}", cases, options.embeddings)
    if options.history:
        with tempfile.TemporaryDirectory() as scratch:
            ledger = ingested(options.history, Path(scratch))
            if not options.key:
                report("Coding history", [(ledger, coding_questions())], options.embeddings)
                return
            report_key("no model", ledger, rows(options.key))
            if options.embeddings:
                switch_embeddings(ledger, on=True)
                report_key("with embeddings", ledger, rows(options.key))


if __name__ == "__main__":
    main()
