"""Finds the secret that a name is given, in a setting, a flag or a sentence."""

import re

from ledger.log.secrets.names import ABBREVIATIONS, Name
from ledger.log.secrets.values import (
    MARGIN,
    NAME_PARTS,
    CandidateValue,
    Found,
    Span,
    end_of,
    is_mixed,
    is_place,
    is_random,
    is_wordy,
)

MAX_PHRASE_CHARS = 120

_TYPE_PARTS = ("str", "type", "field", "hash", "input", "array", "buffer", "value")
_ADJECTIVE_ENDINGS = ("ed", "ing", "ly", "ble", "ive", "al", "ent", "ory", "ary", "less", "ous")
_PROSE = """
    a already also always an and are argument as at auth authentication bad be but by can change
    entry field fields file files flag for form from given good hash hashes hidden if in input
    instead is it its just kept left length login long made manager may must my never new no not
    now null of old on one only option or our over part policy prompt protection recovery reset
    sent should shown so still strength support taken than that the their then this to too under
    use used very was what when which while will with written your
"""
_COMMANDS = """
    bash borg bun bundle cargo docker env go gradle helm java kubectl make mvn mysql node npm
    npx php pnpm psql pytest python python3 rails restic ruby sh ssh sudo terraform uv yarn
"""
_PROSE_WORDS = frozenset(_PROSE.split())
_PROGRAMS = frozenset(_COMMANDS.split())


def assigned_password(text: str, start: int, found: Found) -> Span | None:
    name, value = Name(text, start, found.start()), CandidateValue(text, found.start(1))
    operator = text[name.end : found.start(1)]
    is_setting = name.is_setting(operator)
    if name.lead.endswith("${"):
        return None
    if not name.is_label() or not value.is_literal(may_be_code=not is_setting):
        return None
    if name.word in ABBREVIATIONS and not _abbreviates_password(name, value, operator):
        return None
    if name.suffix and not (value.is_chosen() or _is_variant(name, value)):
        return None
    if value.quote:
        return None if name.is_described_by(value.sample) else value.span()
    if name.lead.endswith("/") and ":" in operator:
        return None  # A message about a file, such as /etc/passwd.
    if phrase := _passphrase(text, name, value):
        return phrase
    is_secret = is_setting or is_mixed(value.sample) or _is_config_word(name, value, operator)
    return value.span() if is_secret else None


def assigned_key(text: str, start: int, found: Found) -> Span | None:
    """Any literal under a name that can only mean a credential, else only a generated one."""
    name = Name(text, start, found.start())
    if not (name.is_label() and name.may_be_key()) or name.lead.endswith("${"):
        return None
    value = CandidateValue(text, found.start(found.lastindex or 0))
    word = value.sample
    operator = text[name.end : value.at]
    is_setting = name.is_setting(operator)
    if is_place(word) or not value.is_literal(may_be_code=not is_setting):
        return None
    if name.whole == "salt" and '"' in operator:
        return None  # A record's own salt is stored in the open, beside its hash.
    if name.word in ("salt", "pepper") and (not value.is_generated() or "-" in word):
        return None
    if (name.word == "pat" and not (word.isalnum() or value.is_unmistakable())) or (
        value.quote == "`" and "(" in word
    ):
        return None
    if re.fullmatch(r"[\w.]+(?:Private|Secret)Key|[a-z_]+_(?:access_key|key_id)", word):
        return None  # A type, or the name of another setting.
    if " " in word:
        is_phrase = name.word == "secret" and name.whole.isupper() and not name.suffix
        return value.span() if is_phrase and _are_plain_words(word, name) else None
    is_numbered = len(word) >= 8 and word[0].isalpha() and word[-3:].isdigit()
    if name.suffix and not (name.is_credential() or name.whole.isupper()):
        return value.span() if value.is_generated() else None
    if is_random(word) or is_numbered or value.is_unmistakable():
        return value.span()
    if name.is_described_by(word) or (
        name.suffix and not (value.is_chosen() or _is_variant(name, value))
    ):
        return None
    if name.word == "token":  # Tests are full of the likes of `accessToken: "new-token"`.
        is_word = bool(value.quote) and word.isalnum()
        is_secret = is_setting or (name.is_credential() and (is_word or value.is_chosen()))
        return value.span() if is_secret else None
    if not (name.is_credential() or (is_setting and name.word == "creds")) or (
        name.whole == "key" and is_wordy(word)
    ):
        return None
    is_config = word.islower() and _is_config_word(name, value, operator)
    is_chosen = ":" in operator and value.ends_line() and value.is_chosen()
    return value.span() if is_setting or value.quote or is_config or is_chosen else None


def spaced_password(text: str, start: int, found: Found) -> Span | None:
    """After a flag, a directive such as `requirepass` or `ENV DB_PASSWORD`, or in `.netrc`."""
    name, value = Name(text, start, found.start()), CandidateValue(text, found.start(1))
    word = value.sample
    is_help = word.isalpha() and (word.isupper() or word.istitle())
    if is_help or word in _PROSE_WORDS or not (name.is_label() and value.is_literal()):
        return None
    if (
        name.whole.startswith("-")
        and name.whole[1:] not in ABBREVIATIONS
        and name.lead[-1:] in " \n\"'"
    ):
        return None if name.whole.startswith(("--no-", "--ask-")) else value.span()
    is_netrc = name.whole == "password" and re.search(
        r"\b(?:machine|default)\s.*login \S+\s+(?:\\+n *)?$", name.lead, re.S
    )
    is_directive = name.whole == "requirepass" or (
        name.is_password() and name.lead.endswith(("ENV ", "setenv ", "setx "))
    )
    return value.span() if (is_netrc or is_directive) and not is_place(word) else None


def spaced_auth(text: str, start: int, found: Found) -> Span | None:
    """As Redis takes it."""
    value = CandidateValue(text, found.start(1))
    is_command = text.startswith("AUTH", start) or text.endswith("master", 0, start)
    is_secret = value.is_unmistakable() or (is_command and value.is_weak())
    return value.span() if is_secret and value.ends_line() else None


def said_key(text: str, start: int, found: Found) -> Span | None:
    """After a flag, or in a sentence. A hash there is a secret only if the name says so."""
    name, value = (
        Name(text, start, found.start()),
        CandidateValue(text, found.start(1), in_prose=True),
    )
    if name.word == "key" and not name.is_credential():
        is_said = name.lead.lower().endswith(("the ", "my ", "this ", "our "))
        return value.span() if is_said and value.is_unmistakable() else None
    is_secret = is_mixed(value.sample) and is_random(value.sample) and value.is_literal()
    return value.span() if is_secret else None


def said_password(text: str, start: int, found: Found) -> Span | None:
    name, value = (
        Name(text, start, found.start()),
        CandidateValue(text, found.start(1), in_prose=True),
    )
    link = text[found.start() : found.start(1)].lower().split()
    word = value.sample
    if link == [":"] or name.lead.endswith("/") or is_place(word) or not value.is_literal():
        return None
    if value.quote:
        is_secret = (bool(link) or " " not in word) and not name.is_described_by(word)
    elif is_mixed(word):
        is_secret = value.is_chosen() or (word.isdigit() and len(word) > 5)
    elif word.lower() in _PROSE_WORDS or word.endswith(_ADJECTIVE_ENDINGS):
        is_secret = False
    else:
        end = value.sample_end
        ends_clause = value.ends_line() or value.next[0] in ".,;"
        goes_on = text.startswith((" and ", " but ", " so ", " if ", " for ", " ("), end)
        is_stated = bool(link) and link[-1] not in ("to", "es") and "was" not in link
        is_changed = link == ["to"] and re.search(
            r"(?i)\b(?:changed?|(?:re)?set) (?:\w+ ){1,3}$", name.lead
        )
        is_given = not link and re.search(
            r"(?i)\b(?:user(?:name)?|login|as) \S+(?:,| and| with)(?: the)? $", name.lead
        )
        is_secret = bool(is_stated or is_changed or is_given) and (ends_clause or goes_on)
    return value.span() if is_secret else None


def pin(text: str, start: int, found: Found) -> Span | None:
    name = Name(text, start, start + 3)
    is_wiring = len(found[1]) < (3 if name.word == "cvv" else 4)
    return None if is_wiring or name.qualifier[-1:].isalpha() else found.span(1)


def word_list(text: str, start: int, found: Found) -> Span | None:
    return None if {"the", "and"} & set(found[1].split()) else found.span(1)


def _is_variant(name: Name, value: CandidateValue) -> bool:
    """A plain word counts under a longer name only if that is a variable's, as `DB_PASS_RO` is."""
    is_known = re.fullmatch(
        r"(?i)(?:[_.-]?(?:key|base|value|data|prod\w*|staging|dev|test|old|new|b64|\d+))",
        name.suffix,
    )
    return bool(is_known) or (
        name.whole.isupper()
        and value.sample.isalpha()
        and len(value.sample) > 5
        and not value.sample.isupper()
    )


def _abbreviates_password(name: Name, value: CandidateValue, operator: str) -> bool:
    """`pass` is also in test reports, and `PWD` is the shell's working folder."""
    is_colour = re.fullmatch("#[0-9a-f]{6}", value.sample)
    if is_colour or value.sample.startswith(("/", "~")) or name.lead.endswith(":"):
        return False
    if name.whole == "PASS" and ":" in operator:
        return False
    is_variable = name.whole.isupper() and name.whole != "PWD" and not name.suffix
    is_qualified = name.purpose.endswith(("db", "smtp", "admin", "root", "mail", "ssh", "become"))
    is_word = is_qualified and value.sample.isalpha() and (value.quote or value.ends_line())
    return is_variable or name.lead.endswith(";") or is_mixed(value.sample) or bool(is_word)


def _is_config_word(name: Name, value: CandidateValue, operator: str) -> bool:
    """A plain word is a password in a config file or connection string, and a variable in code."""
    word = value.sample
    is_type = not word.islower() and any(map(word.lower().__contains__, NAME_PARTS + _TYPE_PARTS))
    if (is_type and not is_random(word)) or "_" in word or name.is_described_by(word):
        return False
    if operator == "=":
        return value.ends_line() or value.next[0] in " ';"
    starts_line = not name.lead or name.lead[-1] in '\n"'
    return value.ends_line() and (
        "=" not in operator or (starts_line and "." not in name.whole[:5])
    )


def _passphrase(text: str, name: Name, value: CandidateValue) -> Span | None:
    """Unquoted words that fill the rest of a setting."""
    start = value.start
    words = (
        r"""[\w!@#$%^&*-]+(?: [\w!@$%^&*][\w!@#$%^&*-]*){1,11}(?= *(?:$|[\r\n;"]|\\+[rn"]| #))"""
    )
    end = end_of(words, text, start, start + MAX_PHRASE_CHARS)
    is_own_line = re.search(rf'(?:^|[\n"]){MARGIN}(?:export )?$|;$', name.lead)
    phrase = text[start:end]
    if not (phrase and is_own_line and _are_plain_words(phrase, name)):
        return None
    is_capitalised = phrase[0].isupper() and phrase[1:].islower() and not is_mixed(value.sample)
    is_comment = is_capitalised or (phrase.count(" ") < 2 and phrase.replace(" ", "").isalpha())
    return None if is_comment and text[start - 1] != "=" else (start, end)


def _are_plain_words(phrase: str, name: Name) -> bool:
    """And no sentence, type or command."""
    words = phrase.lower().split()
    is_type = words[0] in ("str", "string", "bytes", "await", "typeof")
    return not (is_type or name.word in words or {*words} & (_PROSE_WORDS | _PROGRAMS))
