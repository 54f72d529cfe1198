"""A reader may repeat words from anything that it has seen, whatever it gives as evidence.

If its text cited all of that, one erased turn would take too much along. So the text cites one
holder of each telling word, and thus cannot outlive the last copy of any of them.
"""

import re

from ledger.text.english import STOP_WORDS

WORD_IN_SQL = r"[\pL\pN]{3,}"
_WORD = re.compile(r"[^\W_]{3,}")


def keywords(text: str) -> set[str]:
    """Return the text's words in lower case, without stop words."""
    return set(_WORD.findall(text.lower())) - STOP_WORDS
