"""Other forms of a query's words, in languages other than English.

The index stems as English only, since a text does not say what language it is in. So the words
that it holds are looked through here, for those that another stemmer takes for the same word.
"""

from collections.abc import Iterator
from functools import cached_property

from msgspec import structs
from tantivy import Query

from ledger.memory.search.question import Phrase, Question
from ledger.projectors.search import words
from ledger.projectors.search.index import Reader, any_of, within
from ledger.text import letters, stemmers

LEAST_CHARS = 3
SURE_CHARS = 5
"""A stem this long is trusted even in a text that does not show its language."""
MAX_FORMS = 24
MAX_CANDIDATES = 400

_ARABIC_PREFIXES = ("", "ال", "و", "وال", "ب", "بال", "ل", "لل", "ف", "فال", "كال", "ي", "ت", "ن")
# What the index's stemmer may have taken off a word that is not English.
_ENGLISH_ENDINGS = ("", "e", "s", "es", "er", "ion", "ation", "ing", "ed")


def widened(question: Question, reader: Reader) -> Question:
    vocabulary = _Vocabulary(reader, is_english=question.is_english)
    forms = {
        word: [form for form in dict.fromkeys(vocabulary.forms(word)) if form and form not in term]
        for word, term in question.terms.items()
        if len(word) >= LEAST_CHARS and not letters.is_unspaced(word[0]) and not word[-1].isdigit()
    }
    return structs.replace(question, forms={word: its[:MAX_FORMS] for word, its in forms.items()})


class _Vocabulary:
    def __init__(self, reader: Reader, *, is_english: bool) -> None:
        self.reader = reader
        self.is_english = is_english

    @cached_property
    def texts_in(self) -> dict[str, Query]:
        """For each language in Latin letters that the history has, the texts that show it."""
        reader, found = self.reader, {}
        for language, small_words in stemmers.LATIN.items():
            signs = [(stem,) for stem in words.stems(small_words) if reader.frequency(stem)]
            if signs:
                found[language] = any_of(map(reader.phrase, signs))
        return found

    def forms(self, typed: str) -> Iterator[Phrase]:
        word = letters.folded(typed)
        if languages := stemmers.of_script(word):
            for language in languages:
                yield from self._inflected(word, language)
            return
        is_absent = not all(map(self.reader.frequency, words.stems(word)))
        is_foreign = not word.isascii() or (is_absent and not self.is_english)
        for language in stemmers.LATIN:
            if is_foreign and len(stemmers.stemmer(language)(word)) >= SURE_CHARS:
                yield from self._inflected(word, language)
            elif not self.is_english and language in self.texts_in:
                yield from self._inflected(word, language, self.texts_in[language])
        compounding = [
            self.texts_in[each] for each in stemmers.COMPOUNDING if each in self.texts_in
        ]
        if compounding and len(word) >= SURE_CHARS and not self.is_english:
            yield from self._compounds(word, any_of(compounding))

    def _inflected(self, word: str, language: str, texts: Query | None = None) -> Iterator[Phrase]:
        stem_of = stemmers.stemmer(language)
        stem = stem_of(word)
        beginning = words.plain(word)[: len(stem)]
        if language == "arabic":
            yield from self._with_prefixes(word)
            beginnings = [prefix + stem[: max(3, len(stem) - 1)] for prefix in _ARABIC_PREFIXES]
        else:
            # The last letters may change, and English may have cut the word shorter than its stem.
            beginnings = [beginning[: max(LEAST_CHARS, min(len(beginning) - 2, 6))]]
        for start in beginnings:
            if len(start) < 2:
                continue
            for written in self.reader.spellings(start, MAX_CANDIDATES, texts):
                if stem_of(written) == stem:
                    yield tuple(words.stems(written))
            for term in self.reader.starting_with(start, MAX_CANDIDATES, texts):
                wholes = (
                    [term + ending for ending in _ENGLISH_ENDINGS] if term.isascii() else [term]
                )
                if any(stem_of(w) == stem and words.stems(w) == [term] for w in wholes):
                    yield (term,)

    def _with_prefixes(self, word: str) -> Iterator[Phrase]:
        """The article, "and" and some prepositions are written as part of the next word."""
        for bare in {word.removeprefix(prefix) for prefix in _ARABIC_PREFIXES if "ل" in prefix[1:]}:
            forms = (prefix + bare for prefix in _ARABIC_PREFIXES)
            yield from ((form,) for form in forms if self.reader.frequency(form))

    def _compounds(self, word: str, texts: Query) -> Iterator[Phrase]:
        """`Datenbankmigration` for `Migration` and for `Datenbank`."""
        # English takes more off the end of a long word than of a short one.
        head = "tatata"
        endings = {*words.stems(word), *(s[len(head) :] for s in words.stems(head + word))}
        pattern = f"[a-z]{{3,}}({'|'.join(endings)})(en|er|n)?|{words.plain(word)}[a-z]{{4,}}"
        holders = within(self.reader.matching(pattern), texts)
        for _, address in self.reader.best(holders, MAX_FORMS):
            yield from ((s,) for s in words.matching(pattern, self.reader.entry(address).text))
