"""Finds the secrets that have a shape of their own: tokens, keys, URLs, headers and files.

Each finder takes the text, where the rule's keyword starts, and the match of what follows it.
It either looks a bounded distance or claims all that it read, which keeps time linear.
"""

import re

from ledger.log.secrets.values import (
    NAME_PARTS,
    SAMPLE_CHARS,
    URL_STAND_INS,
    Found,
    Span,
    before,
    end_of,
    is_hash,
    is_mixed,
    is_random,
    is_stand_in,
    is_wordy,
    line_before,
    starts_word,
)

MAX_KEY_CHARS = 32_768
PRIVATE_TAG_END = r"(?: [a-z-]{1,30}=[^<>\n]{0,200})? ?>"

_TOKEN_TAIL = r"(?a)[\w-]*(?:\.[\w-]{6,})*+=*"
_BASE64_TAIL = r"(?a)[\w+/~.%:|-]*(?<![.:])=*"
_BASE64 = "[A-Za-z0-9+/=]"


def prefixed_token(text: str, start: int, found: Found, tail: str = _TOKEN_TAIL) -> Span | None:
    is_identifier = found[0].islower() and "_" in found[0] and is_wordy(found[0])
    if is_identifier or not starts_word(text, start) or is_stand_in(found[0]):
        return None
    return start, end_of(tail, text, found.end())


def base64_token(text: str, start: int, found: Found) -> Span | None:
    return prefixed_token(text, start, found, _BASE64_TAIL)


def webhook_token(text: str, start: int, found: Found) -> Span | None:
    if is_stand_in(found[1]):
        return None
    return found.start(1), end_of(_TOKEN_TAIL, text, found.end())


def telegram_token(text: str, start: int, found: Found) -> Span | None:
    if start < 8 or not text[start - 8 : start].isdigit():
        return None
    return start + 1, end_of(_TOKEN_TAIL, text, found.end())


def azure_secret(text: str, start: int, found: Found) -> Span | None:
    if start < 4 or not text[start - 1].isdigit() or not starts_word(text, start - 4):
        return None
    return start - 4, end_of(r"(?a)[\w~.-]{0,3}", text, found.end())


def jwt(text: str, start: int, found: Found) -> Span | None:
    if not starts_word(text, start):
        return None
    # A header may be long, but its dot must come before another token could start.
    rest = r"(?a)(?:(?![-_]eyJ)[\w-])*+\.(?:[\w-]{8,}|e30|(?=\.[\w-]{8}))(?:\.[\w-]+)*+"
    end = end_of(rest, text, found.end())
    return (start, end) if end > found.end() else None


def private_span(text: str, start: int, found: Found) -> Span:
    """To the closing tag, or else to the end."""
    depth = 1
    for tag in re.compile(f"(?ai)<(/?)private{PRIVATE_TAG_END}").finditer(text, found.end()):
        depth += -1 if tag[1] else 1
        if depth == 0:
            return start, tag.end()
    return start, len(text)


def is_closed(span: str) -> bool:
    """Return whether the text closes as many `<private>` tags as it opens."""
    tags = re.findall(f"(?ai)<(/?)private{PRIVATE_TAG_END}", span)
    return tags.count("/") * 2 >= len(tags)


def private_key(text: str, start: int, found: Found) -> Span | None:
    """A key with either or both of its armour lines. One that is only mentioned stays."""
    armour = re.search(r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]*$", before(text, start))
    if not armour:
        return None
    start -= len(armour[0])
    body = end_of("-", text, found.end())
    if armour[1] == "END":
        backwards = text[max(0, start - MAX_KEY_CHARS) : start][::-1]
        gap = r"(?:[nr]\\+|\s){1,40}+"
        lines = rf"(?:{gap}{_BASE64}{{1,39}})?(?:{gap}{_BASE64}{{40,}}(?!\\))+"
        length = end_of(lines, backwards, 0)
        return (start - length, body) if length else None
    end = _end_of_armour(text, body) or _end_of_key_lines(text, body)
    return (start, end) if end > body else None


def _end_of_armour(text: str, body: int) -> int | None:
    """Past the END line, whatever a diff, a search or source code has put between the lines."""
    closing = text.find("PRIVATE KEY", body, body + MAX_KEY_CHARS)
    if closing < 0 or not (armour := re.search("-+ ?END [A-Z0-9 ]*$", before(text, closing))):
        return None
    between = text[body : closing - len(armour[0])]
    if re.search(_BASE64 + "{40}", between) or re.fullmatch(r"[\r\n\\][\w\s\\+/=.]{8,}", between):
        return end_of("PRIVATE KEY(?: BLOCK)? ?-{0,5}", text, closing)
    return None


def _end_of_key_lines(text: str, body: int) -> int:
    # Between lines: escapes, quotes, diff and comment signs, line numbers and armour headers.
    gap = (
        r"""(?:\\++[nrt]?|[\s"'`,+#>*|:→-]|//|\d{1,6}(?![\w/=])"""
        r"|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,80}){0,200}+"
    )
    last_line = rf'(?:\r?\n|\\+n){_BASE64}++(?![^\r\n\\"])'
    return end_of(rf"(?:{gap}{_BASE64}{{16,}}+)++(?:{last_line})?", text, body)


def putty_key(text: str, start: int, found: Found) -> Span | None:
    end = _end_of_key_lines(text, found.end())
    return (found.end(), end) if end > found.end() else None


def url_password(text: str, start: int, found: Found) -> Span | None:
    password = text[found.start(2) : found.end(2)]
    if password == "x-oauth-basic":
        return None if is_stand_in(found[1]) else found.span(1)
    is_port_or_path = re.match(r"\d+[/?#,]|[/\\]|.*/$", password) or "[" in found[1]
    if is_port_or_path or is_stand_in(password) or password.lower() in URL_STAND_INS:
        return None
    return found.span(2)


def odd_url_password(text: str, start: int, found: Found) -> Span | None:
    """One with a slash in it, which is told from a path by what stands before the slash."""
    password = text[found.start(2) : found.end(2)]
    is_path = re.match(r"\d*[/?#,]|\\|[$%{<]", password) or "://" in password or "[" in found[1]
    if "/" not in password or re.search(r"@.*\..*/", password):
        return None
    return None if is_path or password.endswith("/") or is_stand_in(password) else found.span(2)


def url_token(text: str, start: int, found: Found) -> Span | None:
    return found.span(1) if is_random(text[found.start(1) : found.end(1)]) else None


def url_signature(text: str, start: int, found: Found) -> Span | None:
    if not re.search(r"[?&;][\w.-]*$", before(text, start)):
        return None
    return found.start(1), end_of(_BASE64_TAIL, text, found.end())


def dsn_password(text: str, start: int, found: Found) -> Span | None:
    login = re.search(r"""\w:([^\s"']+)$""", before(text, start))
    if not login or is_stand_in(login[1]) or login[1] in URL_STAND_INS:
        return None
    return start - len(login[1]), start


def authorization(text: str, start: int, found: Found) -> Span | None:
    at = found.start(2)
    value = text[at : end_of(_BASE64_TAIL, text, at, at + SAMPLE_CHARS)]
    if is_stand_in(value) or text.startswith("(", at + len(value)):
        return None
    is_name = value.isupper() or "_" in value or value.lower().startswith(NAME_PARTS)
    if found[1] in ("basic", "bearer", "token"):
        is_secret = not (is_name and is_wordy(value))
    else:
        is_secret = is_random(value)
    return (at, end_of(_BASE64_TAIL, text, at)) if is_secret else None


def cookies(text: str, start: int, found: Found) -> Span | None:
    """From the first value through the last pair. Attributes such as `Path` stay."""
    value = r"""[^\s;"'`\\]*+"""
    pairs = rf"{value}(?:; ?(?!(?i:path|domain|expires|max-age|samesite)=)[\w.-]+={value})*+"
    at = found.end()
    sample = text[at : end_of(pairs, text, at, at + SAMPLE_CHARS)]
    is_header = ":" in found[0] or text.endswith("--", 0, start)
    if not is_header or len(sample) < 6 or is_stand_in(sample):
        return None
    return at, end_of(pairs, text, at)


def pgpass_password(text: str, start: int, found: Found) -> Span | None:
    """`host:port:database:user:password`, as a word of its own."""
    host = re.search(r"""(?:^|[\s"'→+]|\\t)([\w.-]+|\*)$""", line_before(text, start))
    password = text[found.start(2) : found.end(2)]
    if not host or is_stand_in(password) or password in URL_STAND_INS:
        return None
    is_usual_port = found[1] == "*" or found[1].startswith(("543", "643", "654"))
    is_address = is_hash(re.sub("[:*]", "", found[0])) or host[1].isdigit()
    if is_address or not (is_usual_port or (is_mixed(password) and found[0].count(":") == 4)):
        return None
    return found.span(2)


def password_hash(text: str, start: int, found: Found) -> Span | None:
    """As in `.htpasswd` and `/etc/shadow`, from which a weak password can be worked out."""
    end = end_of(r"(?a)[\w./+=$,]*(?<!,)", text, found.end())
    return None if is_stand_in(text[found.end() - 8 : end]) else (start, end)
