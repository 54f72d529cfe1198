"""The words that say what a sentence is about. Hooks use this, so ASCII imports nothing."""

_MIN_WORD_CHARS = 3
_PUNCTUATION = "\"'`*()[]{}<>.,;:!?“”‘’…"  # noqa: RUF001
_ENDINGS = (
    "ations",
    "ation",
    "ments",
    "ment",
    "ings",
    "ing",
    "ies",
    "ied",
    "ed",
    "es",
    "s",
    "e",
    "y",
)

FILLER = frozenset(
    """a about above after again against all already also always am an and any anything are aren't
    as at avoid back be because been before being below best better between both but by can can't
    cannot could did didn't do does doesn't doing don't done down during e.g each either else etc
    even ever every everything few first for from further had has have having he her here his how
    i i'd i'll i'm i've i.e if in instead into is isn't it it's its just last let let's like may
    maybe me might more most much must my never new next no none not nothing now of off ok okay old
    on once one only onto or other our out over own per please prefer rather really same shall she
    should shouldn't since so some something still such sure than thanks that that's the their them
    then there there's these they this those through to too two under unless until up us very via
    was we we'll we're were what what's when whenever where whether which while who why will with
    within without won't would yes yet you you're your""".split()  # noqa: SIM905
)
_EVERYDAY = """add agent branch bug build call case change check code command commit create
    current different error fail file find fix folder function get give go good help implement
    issue keep know line latest look main make name need note number pass problem project put read
    remove repo review right run see set show start take tell test thing think time try update use
    user want way work write"""


def _stem(word: str) -> str:
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _MIN_WORD_CHARS:
            word = word[: -len(ending)]
            break
    return word[:-1] if word[-1] == word[-2] else word


_COMMON = frozenset(map(_stem, _EVERYDAY.split())) | {"using", "used"}


def distinctive(sentence: str) -> list[str]:
    """In order: the stems of uncommon words, and names from the code, after a backtick."""
    found = []
    for typed in sentence.split():
        typed = typed.strip(_PUNCTUATION).replace("’", "'")  # noqa: RUF001
        word = typed.lower().removesuffix("'s")
        if word in FILLER or len(word) < _MIN_WORD_CHARS:
            continue
        if _is_name(typed):
            found.append(f"`{word}")
            continue
        if not word.isascii():
            found += _of_other_letters(word)
            continue
        parts = (part for part in word.replace("/", "-").split("-") if part not in FILLER)
        stems = (_stem(part) for part in parts if part.isalpha() and len(part) >= _MIN_WORD_CHARS)
        found += [stem for stem in stems if stem not in _COMMON]
    return found


def _of_other_letters(typed: str) -> list[str]:
    """Stems where the script tells the language, and pairs of characters where it has no spaces."""
    from itertools import groupby, pairwise

    from ledger.text import letters, stemmers

    found: list[str] = []
    for is_word, run in groupby(letters.folded(typed), letters.is_in_word):
        for unspaced, characters in groupby(run, letters.is_unspaced) if is_word else ():
            word = "".join(characters)
            if unspaced:  # Hiragana mostly spells grammar.
                bare = filter(str.isalpha, word)
                pairs = map("".join, pairwise(bare))
                found += [p for p in pairs if not any("\u3040" <= c <= "\u309f" for c in p)]
            elif word.isascii():
                found += distinctive(word)
            elif len(word) >= _MIN_WORD_CHARS:
                languages = stemmers.of_script(word)
                stem = stemmers.stemmer(languages[0])(word) if languages else _stem(word)
                found.append("".join(filter(str.isalpha, stem)))
    return [word for word in found if word]


def _is_name(word: str) -> bool:
    """Such as `retry_count`, `billing/tax.py` or `parseInvoice`, but no product such as GitHub."""
    is_camel = word[0].islower() and word[:-2] != word[:-2].lower() and word.isalnum()
    is_path = "/" in word and ("." in word or word.count("/") > 1)
    return len(word) > 5 and ("_" in word or is_path or is_camel)
