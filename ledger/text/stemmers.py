"""Snowball's stemmers, and which of them may apply to a word that is not English."""

from collections.abc import Callable
from functools import cache, lru_cache

from Stemmer import Stemmer  # type: ignore[import-not-found]

_BY_SCRIPT = {
    "CYRILLIC": ("russian",),
    "ARABIC": ("arabic", "persian"),
    "GREEK": ("greek",),
    "DEVANAGARI": ("hindi", "nepali"),
    "TAMIL": ("tamil",),
    "ARMENIAN": ("armenian",),
    "HEBREW": ("yiddish",),
}

LATIN = {
    "german": "und nicht ist wir ich das wird wurde eine für auf über sind nach dem",
    "dutch": "het een niet zijn voor wordt naar hebben",
    "french": "les une est nous avec pour dans sont été pas sur",
    "spanish": "que los las una para pero está con por",
    "portuguese": "que não uma para foi são com dos",
    "italian": "che della sono gli una delle abbiamo nel",
    "catalan": "amb els aquest això però",
    "romanian": "și este pentru sunt fost",
    "swedish": "och att inte är för på",
    "danish": "og ikke til det på",
    "norwegian": "og ikke til det på",
    "finnish": "että ovat kanssa mutta kun tämä oli",
    "estonian": "kui aga ning oli",
    "hungarian": "egy nem és hogy az",
    "turkish": "bir için değil ile olarak",
    "polish": "nie się jest że dla",
    "czech": "není jsme jsou že který",
    "serbian": "nije smo koji ali sam",
    "lithuanian": "yra kad buvo nėra",
    "indonesian": "yang dan tidak untuk dengan",
    "irish": "agus níl bhí",
    "basque": "eta dira dago dugu",
    "esperanto": "kaj estas",
    "sesotho": "hore empa bakeng",
}
"""Languages that share a script are told apart by small words that English and code lack."""

COMPOUNDING = ("german", "dutch", "swedish", "danish", "norwegian", "finnish", "hungarian")


def of_script(word: str) -> tuple[str, ...]:
    """The languages that its first letter points to. None for a Latin one."""
    from unicodedata import name

    return _BY_SCRIPT.get(name(word[0], "").partition(" ")[0], ())


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """Return a cached function from a word to its Snowball stem in `language`."""
    # A stemmer holds state, and must not be shared between threads.
    return lru_cache(2**15)(lambda word: str(Stemmer(language, 0).stemWord(word)))
