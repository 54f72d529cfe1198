"""Finds the secret near a label, whatever the syntax between them.

The plainer a value, the more the syntax must say. A plain word must be a default or a field's
value. One with digits or signs needs only punctuation between it and its label. One that is
unmistakable may stand anywhere on the label's line.
"""

import re

from ledger.log.secrets.names import ABBREVIATIONS, Name
from ledger.log.secrets.values import (
    BREAK,
    LINE,
    MARGIN,
    MARKER_START,
    CandidateValue,
    Found,
    Span,
    end_of,
    is_hash,
    is_place,
    is_random,
    line_before,
    line_end,
    starts_word,
    values,
)

NEAR_CHARS = 120
VALUE_FIELDS = "value|default|secret_string|secret-string|secretstring|plaintext"

_TELLING = ("credential", "creds", "pw", "pwd", "pswd", "mdp", "clave", "psk")
_NAMING = (*_TELLING, "token", "pass")
_GLUE = (
    r"(?i)(?:\\+t|[^\w\n.;]|\.(?=\w+[!(])|_|\b(?:\d{1,3}|[nbruls]|is|to|be|as|eq|ne|or|else|new"
    r"|of|from"
    r"|value|default|string|str|text|char|const|static|final|equals?|get|set|td|th|key|cdata|val"
    r"|to(?:be|equal)|unwrap_or\w*|or_?else|getorelse|send_?keys|fill|type|secretstr|some|varchar"
    r"|securestring|convertto|bytes?|body|now|b|strong|code|span|dd|dt|input)\b)*+"
)
_FALLBACK = (
    r"""(?:\\*["'`])?[\])]* ?(?:\|\|=?|\?\?=?|\?[:=]|or|<-|:-|===?|\.(?:unwrap_or|orElse"""
    r"""|equals)\("""
    r"""|\| ?default\(|, ?default ?[=:]|, ?fallback=) ?"""
)


def near_label(text: str, start: int, found: Found) -> Span | None:
    """Whatever the syntax: a default, a comparison, a call, an element, a cell or a sentence."""
    name = Name(text, start, found.start())
    if not (name.is_label() and name.may_be_key()) or name.lead.endswith(MARKER_START):
        return None
    if name.word in ("salt", "pepper") or (name.word == "passwd" and name.lead.endswith("/")):
        return None
    if text.startswith((" } from ", "} from "), name.end):  # An import, and its module's name.
        return None
    is_everyday = name.whole in ("pass", "PASS", "Pass", "PWD")
    is_pointed = text.startswith(('"', "'", "\\", ">", " /", " is "), name.end)
    if is_everyday and not (is_pointed or name.is_owned()):
        return None
    end = line_end(text, name.end, NEAR_CHARS)
    if name.lead.endswith("${") and text.startswith((":", "-"), name.end):
        return _default(text, name)
    return (
        _default(text, name)
        or _on_line(text, name, end)
        or _in_field(text, name)
        or _on_next_line(text, name, end)
        or (
            _earlier_on_line(text, name, start)
            if name.word not in ABBREVIATIONS and name.is_password()
            else None
        )
    )


def after_account(text: str, start: int, found: Found) -> Span | None:
    """As in `admin / …`, `('root', '…')` and "log in as ann with …"."""
    if not starts_word(text, start):
        return None
    for value in values(text, found.start(), line_end(text, found.start(), 60)):
        gap = text[found.start() : value.at]
        if value.sample.startswith(("/", "%")) and not gap:
            value = CandidateValue(text, value.at + 1, in_prose=True)
        elif not re.fullmatch(
            r"""(?:name)?\\*["'`]?(?:[:,] ?| / )|.* (?:/|with|using|and) |:? [\w.@-]+:""", gap
        ) or (gap.startswith(",") and not value.quote):
            continue
        is_pair = (
            text[start] in "aArR"
            and gap in (":", " / ")
            and value.is_chosen()
            and not re.search("[=:/_-]", value.sample)
        )
        is_given = gap.endswith(" / ") and value.is_weak()
        is_users_own = text[start] in "uUlL" and len(gap.strip("\\\"'` name")) == 1
        if (
            is_given
            or (is_pair and not is_hash(value.sample))
            or (
                value.is_unmistakable()
                and not is_users_own
                and ":" not in value.sample
                and (len(value.sample) <= 24 or not is_random(value.sample))
            )
        ):
            return value.span()
    return None


def after_cue(text: str, start: int, found: Found) -> Span | None:
    """On the line of a word that often comes before a password, though it names none."""
    if not starts_word(text, start) or text[found.start() : found.start() + 1].isalnum():
        return None
    near = values(text, found.start(), line_end(text, found.start(), 60))
    return next((v.span() for v in near if v.is_unmistakable() and len(v.sample) < 30), None)


def in_login(text: str, start: int, found: Found) -> Span | None:
    """`name:…@host` with no scheme before it, or `name@host:…`."""
    value = CandidateValue(f"'{text[found.start(1) : found.end(1)]}'", 0)
    is_secret = text[start - 1 : start].isalnum() and value.is_unmistakable()
    return found.span(1) if is_secret and len(value.sample) < 30 else None


def _accepts(name: Name, value: CandidateValue) -> bool:
    """A value in the place of the secret, with nothing but punctuation before it."""
    if name.is_password():
        return value.is_chosen() and not (value.sample.isupper() and "_" in value.sample)
    if name.suffix[:1].isupper() and re.fullmatch(r"[a-z]+\d", value.sample):
        return False
    if "{" in value.sample or (name.word == "pass" and is_hash(value.sample)):
        return False
    if value.is_weak() and (name.is_credential() or name.word in _NAMING):
        return not (name.suffix or value.sample.startswith("token"))
    if name.is_credential() or name.word in ABBREVIATIONS:
        return value.is_generated() or (
            value.is_chosen()
            and bool(value.quote)
            and not re.search(r"[_:/ ]|^[a-z]+-\d+$", value.sample)
        )
    return value.is_generated()


def _is_plain_secret(name: Name, value: CandidateValue) -> bool:
    word = value.sample
    is_word = (
        len(word) > 3
        and "{" not in word
        and value.is_literal()
        and not is_place(word)
        and " " not in word
    )
    return (
        is_word
        and name.is_credential()
        and not name.is_described_by(word)
        and not name.suffix.islower()
    )


def _default(text: str, name: Name) -> Span | None:
    """What a lookup falls back on or is compared with, or a setter's or an element's content."""
    after = end_of(_FALLBACK, text, name.end)
    if name.lead.endswith("${") and text.startswith((":", "-"), name.end):
        start = end_of(":?[-=]?", text, name.end)
        end = end_of(r"[^}\s$?+\\][^}{\n\\]*(?=\})", text, start, start + NEAR_CHARS)
        value = CandidateValue(f"'{text[start:end]}'", 0)
        return (start, end) if _is_plain_secret(name, value) or _accepts(name, value) else None
    if name.lead.endswith("<") and text.startswith(">", name.end):
        value = CandidateValue(text, end_of(r">(?:<!\[CDATA\[)?", text, name.end))
        is_content = text.startswith(("</", "]]>"), value.sample_end)
        return value.span() if is_content and _is_plain_secret(name, value) else None
    is_lookup = name.whole.isupper() and re.search(
        r"""(?i)(?:env\w*|get\w*|fetch|define|default)\(\\*["']$""", name.lead
    )
    if after == name.end and is_lookup:
        after = end_of(r"""\\*["'], ?""", text, name.end)
    elif (
        after == name.end
        and name.qualifier.rpartition(".")[2] in ("set", "with", "set_", "With", "Set", "")
        and name.is_password()
        and name.qualifier
    ):
        after = end_of(r"\(", text, name.end)
    if after == name.end or "typeof" in name.lead[-12:]:
        return None
    value = CandidateValue(text, after)
    return value.span() if value.quote.strip("`") and _is_plain_secret(name, value) else None


def _may_be_variable(name: Name, gap: str, value: CandidateValue) -> bool:
    """Code has no blank in a name, and writes `name=value` only among arguments."""
    is_setting = gap == "=" and not name.lead.endswith(("(", ", ", "  "))
    is_phrase = name.whole.lower() == "key" and "=" in gap
    if (is_setting or is_phrase) and value.is_weak():
        return False
    return not value.quote and value.sample.isidentifier() and bool(re.search(r"[,(\[=]", gap))


def _on_line(text: str, name: Name, end: int) -> Span | None:
    for value in values(text, name.end, end):
        gap = text[name.end : value.at]
        if MARKER_START in gap:
            break
        if re.fullmatch(_GLUE, gap):
            is_variable = _may_be_variable(name, gap, value)
            if is_variable and name.word == "key" and gap.endswith("("):
                continue
            is_next_argument = re.search("[,)]", gap) and not name.is_credential()
            if is_next_argument and name.word in ("token", "pass") and not value.is_generated():
                continue
            is_next_field = "==" not in gap and value.next.lstrip("\\\"' ").startswith((":", "="))
            if not is_next_field and (
                value.is_unmistakable() if is_variable else _accepts(name, value)
            ):
                return value.span()
        elif re.search(
            r"""(?i)(?:id|name|user|hash|sha|salt|nonce|commit|print)\\*["']?(?: ?[:=] ?| )$""", gap
        ):
            continue
        elif (
            name.is_password()
            or name.is_credential()
            or name.whole.isupper()
            or name.word in _TELLING
        ):
            is_said = re.search(
                r"(?:\b(?:is|to|be|was|now|ist|est|es)|[:=]|[^\0-~]) ?$", gap
            ) and not re.search(r"""["'(){},;]|=.*=""", re.sub(r"(?i)^ for \S+", "", gap))
            is_aside = name.is_password() and re.fullmatch(r" \([\w -]+\)(?::| is) |[a-z ]+, ", gap)
            is_own_place = (
                value.quote or gap[-1:] in ">{" or re.search(r" --\S+ $", gap)
            ) and name.is_password()
            if (
                value.is_unmistakable()
                or (is_own_place and value.is_generated())
                or (is_aside and _accepts(name, value) and value.is_weak())
                or (is_said and _accepts(name, value) and "_" not in value.sample)
            ):
                return value.span()
        elif re.fullmatch(r"[\w '\u2019-]*(?: is|:| to|'s) ", gap) and value.is_generated():
            return value.span()
    return None


def _in_field(text: str, name: Name) -> Span | None:
    """Under `value` or `default`, in the record or block that the name belongs to."""
    if not text.startswith(("\\", '"', "'", "<", "\n", "\r", ",", " ", ":"), name.end):
        return None
    field = re.compile(
        rf"""(?i)(?<![\w.-])(?:(?:--)?(?:default_?|string_?|parameter)?"""
        rf"""(?:{VALUE_FIELDS}))\\*["']?(?: *(?:=>|[:=>(]) *| (?=[^a-z]|\w*\d))"""
    )
    end = end_of(rf"{LINE}*+(?:\\*{BREAK}{LINE}*+){{0,4}}", text, name.end, name.end + 400)
    record = text[name.end : end].replace("\\n", " \n").replace("\\t", "  ")
    if not (at := field.search(record)):
        return None
    gap = record[: at.start()]
    if re.search(
        r"(?i)[})](?![^\n\"]*\"[ \\]*\n)|/>|\b(?:name|key|variable)\W{0,3}[:=\"]"
        r"|\n[\s\\]*\n|\[redacted",
        gap,
    ):
        return None
    value = CandidateValue(text, name.end + at.end())
    is_named = re.search(r"""(?i)(?:name|key|variable)\\*["']?[ :=>]+\\*["']?[\w/]*$""", name.lead)
    is_word = (
        is_named
        and (value.quote or value.ends_line() or value.next.startswith("</"))
        and _is_plain_secret(name, value)
    )
    is_near = is_named or gap.count("\n") < 2 or name.is_password() or value.is_unmistakable()
    return (
        value.span()
        if is_word
        or (is_near and _accepts(name, value) and (value.quote or is_named or value.is_generated()))
        else None
    )


def _on_next_line(text: str, name: Name, end: int) -> Span | None:
    """A value that opens the next line with text, after a label that leaves its own line open."""
    rest = text[name.end : end].rstrip().removesuffix("\\r")
    is_open = re.fullmatch(_GLUE, rest) or rest.endswith((":", "=", "(", "\uff1a"))
    opening = (
        rf"(?:\\*{BREAK}(?:{MARGIN}(?:```\w*)?{BREAK}){{0,2}}){MARGIN}(?:<\w+>|\|\| |\?\? |or "
        rf"|send )?"
    )
    at = end_of(opening, text, end, end + NEAR_CHARS)
    if not is_open or at == end or MARKER_START in rest:
        return None
    value = CandidateValue(text, at)
    if value.quote and value.sample.endswith(("\\r", "\\n")):  # As `expect` types it.
        value = CandidateValue(text, value.start)
        return value.span() if value.is_chosen() else None
    is_alone = value.quote or value.ends_line() or value.next.startswith("</")
    if not is_alone or re.search("[=:].", value.sample.rstrip("=")) or value.sample.endswith(":"):
        return None
    is_assigned = rest.strip("\\\"' ") in (":", "=", "</key>") and not value.next.lstrip(
        "\\\"'"
    ).startswith(":")
    return (
        value.span()
        if (
            _accepts(name, value)
            if is_assigned
            else value.is_generated() and (name.is_credential() or value.is_unmistakable())
        )
        else None
    )


def _earlier_on_line(text: str, name: Name, start: int) -> Span | None:
    """As in "use … as the password" and `"…" == password`."""
    line = line_before(text, start, 60)
    for value in values(text, start - len(line), start):
        if value.quote and value.sample_end >= start:  # The quote opens the whole sentence.
            value = CandidateValue(text, value.start, in_prose=True)
        end = value.sample_end
        gap = text[end:start]
        is_remark = re.fullmatch(r"""\\*["'`]? [^=(){}\[\]"]*""", gap) and len(value.sample) < 30
        if end < start and is_remark and value.is_unmistakable():
            return value.span()
        if end >= start or not re.fullmatch(
            r"""[\\"'`*]*(?: (?:is|as|for) [\w ]*| *(?:[=!]==?|#|//|\(|<-+) *[\w$. ]*"""
            r"""|\.equals\([\w.]*)""",
            gap,
        ):
            continue
        if value.is_unmistakable() or (
            value.is_chosen()
            and (value.quote or re.fullmatch(r" (?:is|as|for) (?:the|my|our|your) (?:\w+ )?", gap))
        ):
            return value.span()
    if sibling := re.search(
        r"""(?i)\bvalue\\*["']?[:=] ?(\S+?),?(?:\s|\\+n)+\\*["']?(?:name"""
        r"""|key)\\*["']?[:=] ?\\*["']?[\w.-]*$""",
        text[max(0, start - NEAR_CHARS) : start],
    ):
        value = CandidateValue(text, max(0, start - NEAR_CHARS) + sibling.start(1))
        return value.span() if value.is_chosen() else None
    return None
