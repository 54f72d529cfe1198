"""Tells a secret from the code, placeholder or plain word that may stand in its place.

Patterns are strings, which `re` compiles on first use: a short append pays only for what it needs.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]
Found = re.Match[str]

MARKER_START = "[redacted:"
UNCLOSED_PRIVATE = MARKER_START + "unclosed-private-tag"
LOOK_BACK_CHARS = 80
SAMPLE_CHARS = 256
"""How much of a value is read to judge it."""

NAME_PARTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth")
URL_STAND_INS = ("password", "pass", "passwd", "pwd", "pw", "token")

BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)"
LINE = r"(?:[^\n\\]|\\+[^n\n\\])"
"""One character of a line, which an escaped line break also ends."""
MARGIN = r"(?:[ \t]|\\+t)*+(?:\d+(?:[→:|\t-]|\\+t)|[\w./-]+[:-]\d+[:-])?(?:[ \t+>-]|\\+t)*+"
"""What indentation, a diff, a numbered listing or `grep -n` puts before a line."""

# A separator belongs to the value unless another setting or the end of the word comes next.
_BARE_WORD = (
    r"""(?a)(?:[^\s"'`\\;&,<\]]|\](?!\]>)|<(?!/|br)"""
    r"""|[;&,](?![\w ]{1,30}[=:]|[\s"'`\\;&,]|$)|\\++(?![nrt\s"'`]|$))*+"""
)
_MASKS = ("xxxxxx", "****", "...", "…", "••", "${", "{{", "redacted")
_STAND_IN_WORDS = ("your", "example", "placeholder")
_NOT_VALUES = (
    " str string bytes int integer bool boolean text varchar char any object number none null nil"
    " undefined true false yes off optional required empty unset wrong invalid incorrect correct"
    " valid hidden masked missing same different blank weak strong short long set sent here there"
    " below above this that value write read inherit include omit same-origin enabled disabled"
    " todo fake dummy fine okay right unknown secure safe known prompt input name "
)
_REFERENCE = (
    r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d)(?:$|[;:/\[]|->)|\$\(|\$env:|#?\{[\w.\[(]"
    r"|<[\w -]+(?:>|$)|\[[\w -]+\]$|%[\w(]+[%)]|%[svq]$"
)
_CODE = (
    r"[&*!|<>:-]*(?:$|[(\[{]|[01](?:,|$)|[A-Z]+(?:_[A-Z0-9]+)+$"
    r"|[A-Za-z_$@]+(?:[(\[<{]|!\(|(?:\??\.|::|->)[A-Za-z_]+(?:$|[^\w!@#]))|[\w.:-]+\(|\w+::)"
)
# Paths, flags, addresses, files, names in code, versions, amounts and standards.
_TECHNICAL = (
    r"(?:[./~]|[a-z]+://|[A-Za-z]:\\|--?[a-z]|#\d|@[a-z][\w/.-]*$|\$\w+$)"
    r"|[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}(?:$|[:/])|[\w/.-]+(?:@[v^~]?\d+\.|@v\d"
    r"|#L?\d+$)"
    r"|[\w./@\[\]-]+\.[a-z]{1,4}(?:$|[:#])|[\w.-]+(?:/[a-z_.-]{3,}\d*\b)"
    r"|(?:Big)?(?:Ui|I)nt\d|Float\d|[\w.]+!(?:\.[a-z]|[rs](?:$|:))|1Password|\w+\d\w*(?:Key"
    r"|Bytes|Auth)$"
    r"|[A-Za-z_]\w*(?:\.[A-Za-z_]\w+)*\.(?:[A-Za-z_]{3,}|\w+Key)(?:$|\()|[a-z]+(?:_[a-z]+\d*){2,}$"
    r"|(?:ed|x|secp|sha|aes|base|utf)\d+[A-Z]|\d+/|s3[ev]"
    r"|[\w.|]+(?:Private|Public)Key|@[a-z][\w-]*/|@[0-9a-f]{40}|[a-z][A-Za-z]*\$(?:[a-z]*\$?\d+"
    r"|[a-z]+)$|\\[xu0e]"
    r"|[A-Za-z-]+-v\d+$|[A-Za-z-]+[-_](?i:sha|secp|aes|rsa|ed)-?\d{3}"
    r"|v?\d+[.:/-]\d[\w.:+/-]*$|\d+(?:[a-zA-Z%]{0,5}|-[a-z-]+)$|0x|[A-Z]{1,6}-\d+[\d-]*$|U\+"
    r"|(?i:(?:hmac|p|ec)?-?(?:sha|md|utf|base|argon|pbkdf|aes|rfc|oauth|pkcs|rsa|ed|x|tls|ssl|iso"
    r"|u?int|ipv|http|secp|[hre]s|bip|python|i18n|k8s|e2e|ec|s3(?![a-z])|v|win|scram-sha)[_#v-]?"
    r"(?:\d+[a-z]{0,2}\d?|(?<=[3sne]))(?:$|[_./-]))"
)
_WORD = r"""\\+[nrt]|(\\*["'`])?[^\0- "'`\\,;|<>()\[\]{}=:\x7f-\xbf]+"""
_FIRST_CJK = "\u3000"


class CandidateValue:
    """The quoted string or bare word at a place in a text, judged by its first characters."""

    def __init__(self, text: str, at: int, *, in_prose: bool = False) -> None:
        self._text = text
        self._in_prose = in_prose
        self.start = end_of(r"""(\\{0,15}["'`])(?:\1\1)?""", text, at)
        self.at = at
        self.quote = text[at : self.start]
        self.sample_end = end = self._end(self.start + SAMPLE_CHARS)
        self.sample = text[self.start : end]
        self.next = text[end : end + 3]

    def span(self) -> Span:
        return self.start, self._end(len(self._text))

    def ends_line(self) -> bool:
        unescaped = self.next.lstrip("\\")
        if unescaped != self.next:
            return unescaped[:1] in 'nr"'
        return self.next[:1] in '\r\n"' or self.next.startswith(" #")

    def is_literal(self, *, may_be_code: bool = True) -> bool:
        sample = self.sample
        if len(sample) < 3 or is_stand_in(sample):
            return False
        if self.quote:
            # In `"password: " + value`, the quote ends the string that holds the name.
            return sample[0] not in " ,);" and not sample[0] == sample[-1] == "+"
        if sample.isalnum():
            return True
        if not may_be_code:  # Though `KEY=value` is also how Python passes an argument.
            return not re.match(
                r"[a-z_][\w.]*(?:[(\[]|\.\w*(?i:key|token|secret|password)$)", sample
            )
        is_dotted_token = len(sample) > 40 and "(" not in sample and is_random(sample)
        return is_dotted_token or not re.match(_CODE, sample)

    def is_chosen(self) -> bool:
        """Letters with digits or signs, and no name of a file, version or standard."""
        sample = self.sample
        if not (is_mixed(sample) and any(map(str.isalpha, sample))):
            return False
        if (
            len(sample) >= 30
            and is_random(sample)
            and sample[0].isalnum()
            and not {*".|"} & {*sample}
        ):
            return self.is_literal() and not re.search("/[a-z-]{4,}/", sample)
        return self.is_literal() and not re.match(_TECHNICAL, sample)

    def is_weak(self) -> bool:
        """A word and a number, as in `hunter2` or `coffee4all`. It needs a plain label."""
        shape = r"[A-Za-z](?:[a-z]{4,}\d+[a-z]{0,4}|[a-z]{2,}\d{3,})"
        return bool(re.fullmatch(shape, self.sample)) and self.is_chosen()

    def is_unmistakable(self) -> bool:
        """So unlike a word, a name in code or a hash that it needs no syntax to point at it."""
        sample = self.sample
        if (
            len(sample) < 8
            or not self.is_chosen()
            or re.search(r"[\[\]{}()<>|\\]|=.*[^=]|\d\.\d.*,", sample)
        ):
            return False
        has_cases = not (sample.islower() or sample.isupper())
        if re.search(r"\w[!@#$%^&*?]", sample) and not re.search("%[0-9A-F]{2}|%[sd]", sample):
            return has_cases or any(map(str.isdigit, sample))
        if re.fullmatch(r"(?:[A-Z][a-z]{3,}){1,4}(?!(?:16|32|64|128|256|384|512)$)\d{2,6}", sample):
            return True
        if sample.isalnum() and len(re.findall(r"[a-z]\d", sample)) > 2 and len(sample) >= 10:
            return not is_hash(sample)
        is_leet = (
            sample.isalnum()
            and len(re.findall(r"[A-Za-z][013457][a-z]", sample)) > 1
            and not is_hash(sample)
        )
        return is_leet or (has_cases and not sample.isalpha() and is_random(sample))

    def is_generated(self) -> bool:
        """Unmistakable, or a long run such as a hash, which only a label makes a secret."""
        word = self.sample
        is_long = len(word) >= 16 and is_random(word) and not re.search(r"[(\[{<]", word)
        return self.is_unmistakable() or (is_long and self.is_chosen())

    def _end(self, limit: int) -> int:
        text, start = self._text, self.start
        if len(self.quote) == 1:
            return end_of(rf"(?:[^{self.quote}\\\n]|\\.)*+", text, start, limit)
        if self.quote:
            return end_of(rf"(?:(?!(?<!\\){re.escape(self.quote)}).)*+", text, start, limit)
        word = text[start : end_of(_BARE_WORD, text, start, limit)]
        if not word.isascii() and word[0] < _FIRST_CJK:  # No space parts it from the sentence.
            word = word[: next((at for at, c in enumerate(word) if c >= _FIRST_CJK), None)]
        if self._in_prose:
            word = word.partition("**")[0]
        unopened = "".join(pair[1] for pair in ("()", "[]", "{}") if pair[0] not in word)
        return start + len(word.rstrip(unopened + (".:?" if self._in_prose else "")))


def values(text: str, start: int, end: int, *, in_prose: bool = True) -> Iterator[CandidateValue]:
    """Each word or string in that range that has a digit or a sign in it."""
    for word in re.compile(_WORD).finditer(text, start, end):
        at, letters = word.start(), word[0].lstrip("\\\"'`")
        if not letters.isascii():  # In Chinese and Japanese, it follows a word with no space.
            latin = re.search("[!-~]{5}", word[0])
            at += latin.start() if latin and max(letters) >= _FIRST_CJK else 0
        if len(letters) >= 3 and is_mixed(letters + "xx"):
            at += 2 * text.startswith("**", at) + (text[at - 1 : at + 1] == ":-")
            yield CandidateValue(text, at, in_prose=in_prose)


def line_end(text: str, at: int, most: int = SAMPLE_CHARS) -> int:
    return end_of(LINE + "*+", text, at, at + most)


def line_before(text: str, at: int, most: int = SAMPLE_CHARS) -> str:
    return text[max(0, at - most) : at].rpartition("\n")[2].rpartition("\\n")[2]


def end_of(pattern: str, text: str, at: int, limit: int | None = None) -> int:
    run = re.compile(pattern).match(text, at, len(text) if limit is None else limit)
    return run.end() if run else at


def before(text: str, at: int) -> str:
    return text[max(0, at - LOOK_BACK_CHARS) : at]


def starts_word(text: str, at: int) -> bool:
    r"""An escape such as `\n`, `%3D` or a colour code ends in a letter but is not a word."""
    preceding = text[max(0, at - 8) : at]
    if not (preceding[-1:].isalnum() and preceding[-1].isascii()):
        return True
    return bool(re.search(r"(?:\\[nrt]|\\u\w{4}|%\w\w|[\[;]\d*m)$", preceding))


def is_stand_in(value: str) -> bool:
    """A placeholder, a reference to a variable, or the name of a type or state."""
    lower = value.lower()
    if f" {lower} " in _NOT_VALUES or any(map(lower.__contains__, _MASKS)):
        return True
    if not lower.strip("*x.-_#\\") or lower.endswith(("_xxx", "-xxx", "_xxxx", "-xxxx")):
        return True
    if any(map(lower.__contains__, _STAND_IN_WORDS)) and is_wordy(value):
        return True
    return value[0] in "${<[%#" and bool(re.match(_REFERENCE, value))


def is_place(word: str) -> bool:
    return word.startswith(("./", "../", "~/", "http", "arn:", "op://")) or (
        word[:1] == "/" and word.islower()
    )


def is_hash(value: str) -> bool:
    """Or a UUID."""
    return not value.lower().strip("0123456789abcdef-")


def is_wordy(value: str) -> bool:
    return not is_mixed(value) and not is_random(value)


def is_mixed(value: str) -> bool:
    """One word with digits or signs in it, as chosen passwords have and plain words do not."""
    signs = set(value.lstrip("@$#!"))
    return len(value) >= 5 and " " not in signs and not signs.isdisjoint("0123456789!@#$%^")


def is_random(value: str) -> bool:
    """Generated, not written: it changes between letters, capitals and digits too often."""
    if len(value) < 8 or " " in value:
        return False
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", value)
    numbers = [run for run in runs if run.isdigit()]
    if len(numbers) == len(runs):
        return False
    is_choppy = len(runs) >= 4 and sum(map(len, runs)) / len(runs) < 3
    if not numbers:
        return is_choppy and len(value) >= 16 and value.isalpha()
    longest_word = max(map(len, re.split("[-_.:]", value)))
    if longest_word >= 16 and (len(numbers) > 1 or len(runs) == 2):
        return True
    return (is_choppy and longest_word >= 8) or (len(numbers) >= 3 and longest_word >= 12)
