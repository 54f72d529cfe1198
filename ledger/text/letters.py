"""One spelling for each word, in any script. Hooks use this, so it loads nothing for ASCII."""

from functools import lru_cache

_UNSPACED = (
    ("\u0e00", "\u109f"),  # Thai, Lao, Tibetan and Burmese
    ("\u1780", "\u17ff"),  # Khmer
    ("\u3005", "\u3007"),
    ("\u3040", "\u30ff"),  # kana
    ("\u3400", "\u9fff"),  # Han
    ("\uac00", "\ud7af"),  # Hangul, whose particles join the word before them
    ("\U00020000", "\U0003134f"),
)
# Accents that found no letter to join, and vowel points that Hebrew and Arabic mostly leave out.
_OPTIONAL_MARKS = (("\u0300", "\u036f"), ("\u0591", "\u06ed"), ("\ufe00", "\ufe0f"))
_VARIANTS = dict(zip("ёأإآٱىیکı", "еاااايي" + "كi", strict=True)) | {"\u0640": "", "\u200b": " "}


def is_unspaced(character: str) -> bool:
    """Whether it is of a script in which a space does not mark the end of a word."""
    return character >= "\u0e00" and _within(character, _UNSPACED)


def is_in_word(character: str) -> bool:
    """Unlike `str.isalnum`, true of the marks and joiners that many scripts spell with."""
    if character.isalnum() or character.isascii():
        return character.isalnum()
    from unicodedata import category

    return category(character) in ("Mn", "Mc", "Cf") and character != "\u200b"


def folded(text: str) -> str:
    """Without case, and without the differences of encoding and optional marks."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    text = normalize("NFKC", text)
    return text.translate({ord(character): _fold(character) for character in set(text)})


@lru_cache(maxsize=1 << 14)
def _fold(character: str) -> str:
    from unicodedata import category, normalize

    kept = []
    for letter in character.casefold():
        if _within(letter, (("\u0370", "\u03ff"), ("\u1f00", "\u1fff"))):
            letter = normalize("NFD", letter)[0]  # Greek capitals are written without accents.
        kind = category(letter)
        if letter in _VARIANTS:
            kept.append(_VARIANTS[letter])
        elif kind != "Cf" and not (kind == "Mn" and _within(letter, _OPTIONAL_MARKS)):
            kept.append(letter)
    return "".join(kept)


def _within(character: str, ranges: tuple[tuple[str, str], ...]) -> bool:
    return any(first <= character <= last for first, last in ranges)
