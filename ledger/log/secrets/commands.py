"""Finds the passwords that are known by their place in a command, a statement or a call."""

import re

from ledger.log.secrets.values import (
    BREAK,
    LINE,
    MARGIN,
    URL_STAND_INS,
    CandidateValue,
    Found,
    Span,
    end_of,
    is_random,
    line_before,
    line_end,
    starts_word,
    values,
)

COMMAND_CHARS = 400

_ARGUMENT = r"""(?:\\*"[^"]*"|'[^']*'|[^\s-]\S*) +"""
_FLAGS = r"(?:-\S+ +)*"
_LOGIN = r"""\\*["']?[\w.@+\\$-]{0,80}"""
_PLACES = {
    "mysql|mariadb": r" -p(?=\S)",
    "mongo|sshpass|cqlsh|cypher-shell|beeline|evil-winrm| login|nxc|crackmapexec": " -p[ =]?",
    "7z|unrar|rar": r" -h?p(?=\S)",
    "sqlcmd|osql|isql|bcp|zip|unzip|ipmitool|mosquitto_": " -P ?",
    "redis-cli|valkey-cli": " -a | (?:AUTH|auth) ",
    "ldap|-generic-password|-internet-password": " -w ?",
    "ssh-keygen": " -[NP] ",
    "openssl": r" -k |\bpass:",
    "unlock-keychain|create-keychain": " -p ",
    "curl": rf" (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =]){_LOGIN}:",
    "http|xh": rf" (?:-a|--auth)[ =]{_LOGIN}:",
    "freerdp|xfreerdp|signtool": " /p[: ]",
    "snmp-server|snmpwalk|snmpget": r"^ community | -[cAX] ",
    "lftp": rf" -u {_LOGIN},",
    "smbclient|rpcclient": rf" -U ?{_LOGIN}%",
    "sqlplus|sqlcl|expdp|impdp|rman|sqlldr|jdbc:oracle:": r"(?:^| |thin:|oci:)\w+/(?=[^\s/]+(?:@"
    "| |$))",
    "htpasswd": rf"^ +(?=(?:-\S+ +)*-\w*b){_FLAGS}(?:{_ARGUMENT}){{1,2}}(?=[^\s>|]+ *(?:$|[>|]))",
    "rabbitmqctl": rf" (?:add_user|change_password|authenticate_user) {_ARGUMENT}",
    "net user": rf"^ +{_ARGUMENT}(?!/)",
    "wpa_passphrase": rf"^ +{_ARGUMENT}",
    "secret set|secrets set": " (?:--body|-b)[ =]",
    "convertto-securestring": r"^ +(?:-String +|-AsPlainText +|-Force +)*(?=\\*[\"'])",
    "vault login|vault kv|vault write|vault operator|mc alias|mc config|net use|cmdkey|psexec"
    "|smbpasswd|dscl|useradd|usermod"
    "|plink|secret create|create secret|secretsmanager|kinit|ngrok|acl setuser|keytool": "(?!)",
}
TOOLS = {tool: place for tools, place in _PLACES.items() for tool in tools.split("|")}
"""What stands before the password in each tool's command. An unmistakable word is one too."""
EVERYDAY_TOOLS = ("curl", "http", "xh", " login", "zip", "unzip", "rar", "7z", "bcp")
"""Those whose names are common in other text, and so count only with an option."""

READERS = (
    "passw|login|sudo -[a-z]*s|su |secret|cryptsetup|kinit|token|unlock|gpg|vault|base64|env add"
    "|htdigest|keyring|openconnect"
)
"""Part of a command that reads a secret from its input."""

CALLS = (
    *("auth", "login", "logon", "signin", "sign_in", "credential", "connect", "bind", "pdo"),
    *("mysqli", "sequelize", "ftp", "smtp", "btoa", "b64encode", "jwt.", "hmac", "crypt"),
    *("fernet", "hashpw", "checkpw", "createuser", "create_user", "create_superuser", "basic"),
    *("client", "url.create", "cookieparser", "cipher", "stripe", "twilio", "wifi"),
)
"""Part of the name of a function, class or tuple that takes a secret."""


def tool_password(text: str, start: int, found: Found) -> list[Span] | None:
    tool = text[start : found.start()].lower()
    if (tool[0].isalnum() and not starts_word(text, start)) or text.endswith(".", 0, start):
        return None
    at = found.start()
    command = text[at : _command_end(text, at)]
    spans = []
    for place in re.finditer(TOOLS[tool], command):
        value = CandidateValue(text, at + place.end())
        if tool == " login" and not value.is_chosen() and " -u" not in command:
            continue
        if _is_password(value):
            first, end = value.span()
            host = text.rfind("@", first, end) if place[0].endswith("/") else -1
            spans.append((first, max(host, 0) or end))
    if spans or tool in (*EVERYDAY_TOOLS, "openssl", "ssh-keygen"):
        return spans
    words = values(text, end_of(r"\S*", text, at - 1), at + len(command), in_prose=False)
    after_switches = (CandidateValue(text, w.at + 1) if w.sample[0] == ">" else w for w in words)
    return [
        value.span()
        for value in after_switches
        if value.is_unmistakable() and ":" not in value.sample
    ]


def option_password(text: str, start: int, found: Found) -> Span | None:
    """`-p` means many things, so the value or a user's name beside it must show which."""
    value = CandidateValue(text, end_of("[ =]?", text, found.start()))
    line = line_before(text, start) + text[start : _command_end(text, start)]
    if text[found.start()] not in " =\"'\\" and text[start + 2] != "p":
        return None
    if re.search(r"\b(?:mkdir|git|cp|grep|rg|find|ls|tee)\b[^|;&]*$", line_before(text, start)):
        return None
    has_user = text[start + 2] in "pP" and re.search(r" (?:-[uU]|--user\w*)[ =]", line)
    if re.match(r"[\w.@-]+:", value.sample):  # A login, of which the name stays.
        value = CandidateValue(text, text.index(":", value.at) + 1)
    is_spaced = value.at > found.start()
    is_secret = value.is_unmistakable() or (has_user and is_spaced and value.is_chosen())
    return value.span() if is_secret and (is_spaced or has_user) and _is_password(value) else None


def login_option(text: str, start: int, found: Found) -> Span | None:
    value = CandidateValue(text, found.start(1))
    is_format = "+%" in found[0]
    return value.span() if value.is_chosen() and not (value.quote or is_format) else None


def sql_password(text: str, start: int, found: Found) -> Span | None:
    value = CandidateValue(text, found.start(1))
    is_statement = bool(re.search(r"(?i)\b(?:user|grant|role)\b|@", line_before(text, start)))
    if text[start] == "I" and text[start + 1] == "D":
        is_secret = value.quote or not value.sample.isupper() or value.is_chosen()
    else:
        is_secret = is_statement and (value.quote[-1:] == "'" or value.is_chosen())
    return value.span() if is_secret and value.is_literal() else None


def piped(text: str, start: int, found: Found) -> list[Span] | None:
    """What `echo` hands to a command that reads a secret."""
    at = end_of(r"""(?:-[neE]+ +)*(?:\\*["']?%s(?:\\+n)?\\*["']? +)?""", text, found.start())
    value = CandidateValue(text, at)
    first, end = value.start, value.sample_end
    if not re.compile(r"""\\*["']? *\|(?!\|)""").match(text, end):
        return None
    reader = text[end : found.end()].lower()
    if reader.endswith(("base64", "secret", "token", "vault", "gpg", "login")) and re.search(
        r"\b(?:grep|jq|sed|tr|tee)\b", reader
    ):
        return None
    if (
        reader.endswith("base64")
        and not re.search(r"^\w+:|(?i:pass|secret)", value.sample + line_before(text, start))
        and not value.is_unmistakable()
    ):
        return None
    spans = []
    for line in re.compile(r"(?:\\+n)*+(?:[\w.-]+:(?=.))?((?:(?!\\+n).)+)").finditer(
        text, first, end
    ):
        typed = CandidateValue(f"'{line[1]}'", 0)
        if (
            _is_password(typed)
            and line[1][0] not in "{["
            and (" " not in line[1] or "passw" in reader)
        ):
            spans.append(line.span(1))
    return spans


def here_text(text: str, start: int, found: Found) -> Span | None:
    """A here-string, or the first line of a here-document."""
    line = line_before(text, start) + text[start : line_end(text, start)]
    if not re.search(READERS, line.lower()):
        return None
    if text.startswith("<<<", start):
        value = CandidateValue(text, end_of(" *", text, start + 3))
        return value.span() if _is_password(value) and not value.sample.isdigit() else None
    at = end_of(rf"{LINE}*+{BREAK}{MARGIN}(?:\w+:(?=\S))?", text, start, start + COMMAND_CHARS)
    value = CandidateValue(text, at)
    return (
        value.span()
        if value.ends_line() and value.is_chosen() and "=" not in value.sample[:-2]
        else None
    )


def argument(text: str, start: int, found: Found) -> Span | None:
    """A string that is unmistakable, or that follows the name of a user."""
    opening = re.compile(r"[(\[]").search(text, found.start())
    assert opening
    callee = text[start : opening.start()].lower()
    takes_login = re.match(
        r"(?:auth|login|logon|sign_?in|credentials?|basic|authenticate)\W*$", callee
    )
    end = end_of(
        r"""(?:[^()\[\]"'\\]|\\*"[^"\n]*"|'[^'\n]*'|\\|\([^()]*\))*+""",
        text,
        opening.end(),
        opening.end() + COMMAND_CHARS,
    )
    strings = list(re.compile(r"""(\\*["'])(.*?)\1""").finditer(text, opening.end(), end))
    for number, string in enumerate(strings):
        value = CandidateValue(text, string.start())
        lead = text[opening.end() : string.start()].rstrip()
        if re.search(r"\w\\*[\"']? ?[:=]$", lead) or value.next.lstrip("\\\"'").startswith(":"):
            continue  # Its own name says what it is.
        if login := re.fullmatch(r"[\w.@-]+:(?!//)(.+)", value.sample):
            value = CandidateValue(text, string.start(2) + login.start(1))
            if callee.startswith(("btoa", "b64", "basic", "auth")) and value.is_chosen():
                return value.span()
            continue
        if callee.startswith(("crypt.", "hashpw", "checkpw")) and value.is_weak():
            return value.span()
        follows_name = (
            number > 0 and text[strings[number - 1].end() : string.start()].strip() == ","
        )
        is_pair = takes_login and len(strings) == 2 and follows_name and "[" not in opening[0]
        is_signing_key = callee.startswith("fernet") or (
            callee.startswith(("jwt.", "hmac")) and lead
        )
        if (value.is_unmistakable() and value.sample.count("-") < 2) or (
            ((follows_name and not callee.startswith("client")) or is_signing_key)
            and value.is_chosen()
            and not re.search("[_/ {]|^[a-z]+-\\d+$|[A-Z]{2}-?\\d+$", value.sample)
            and not value.sample.startswith("X-")
        ):
            return value.span()
        if (is_signing_key and is_random(value.sample) and value.is_chosen()) or (
            is_pair and value.sample.isalnum() and _is_password(value)
        ):
            return value.span()
    return None


def _command_end(text: str, at: int) -> int:
    piece = rf"""(?: \\+(?:\r?\n|n)|(?! [|;]| &&|; |`){LINE})*+"""
    return end_of(piece, text, at, at + COMMAND_CHARS)


def _is_password(value: CandidateValue) -> bool:
    word = value.sample
    is_ports = ":" in word and re.fullmatch(r"[\d:.]+(?:/\w+)?", word)
    is_help = word.lower() in URL_STAND_INS or (word.isupper() and word.isalpha())
    return value.is_literal() and not (
        is_ports or is_help or word.startswith(("-", "/", "./", "~/"))
    )
