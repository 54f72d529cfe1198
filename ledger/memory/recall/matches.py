"""Which facts fit a moment."""

from itertools import pairwise

from ledger.projectors.recall import RecallIndex, RecallTrigger, words_of

MAX_TEXT_CHARS = 4_000
"""Of a longer text, half of this is read from each end."""

PROMPT_WORDS_ENOUGH = 3
"""A sentence that shares this many distinctive words with a fact is about it."""


def fitting(index: RecallIndex, on: str, text: str, agent: str | None) -> list[RecallTrigger]:
    """The triggers that `text` sets off in any repo, the most useful fact first."""
    if len(text) > MAX_TEXT_CHARS:
        half = MAX_TEXT_CHARS // 2
        text = text[:MAX_TEXT_CHARS] if on == "command" else f"{text[:half]}\n{text[-half:]}"
    found = _for_prompt(index, text) if on == "prompt" else _for_action(index, on, text)
    return sorted((t for t in found if t.agent in (None, agent)), key=lambda t: (t.rank, t.fact))


def _for_action(index: RecallIndex, on: str, text: str) -> list[RecallTrigger]:
    words = {"", *words_of(text)}
    candidates = index.triggers(on, words)
    paths = index.triggers("path", words) if on == "command" else []
    if not (candidates or paths):
        return []
    from ledger.memory.harvest.cues import matches, names_path

    found = [trigger for trigger in candidates if matches(trigger, on, text)]
    return found + [trigger for trigger in paths if names_path(trigger, text)]


def _for_prompt(index: RecallIndex, text: str) -> list[RecallTrigger]:
    """Sentence by sentence, since a long prompt shares a few words with anything."""
    from ledger.projectors.recall_topics import distinctive

    sentences = (distinctive(part) for part in text.replace(". ", "\n").splitlines())
    return [
        trigger
        for words in sentences
        for trigger in index.triggers("prompt", set(words))
        if _is_about(words, trigger.words)
    ]


def _is_about(sentence: list[str], fact: tuple[str, ...]) -> bool:
    shared = set(sentence).intersection(fact)
    if any(not word.isalpha() for word in shared):  # A name from the code speaks for itself.
        return True
    return len(shared) >= 2 and (
        len(shared) >= PROMPT_WORDS_ENOUGH
        or len(shared) * 2 >= len(set(sentence))
        or len(shared) * 2 > len(fact)
        or not set(pairwise(sentence)).isdisjoint(pairwise(fact))
    )
