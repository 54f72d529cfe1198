"""The words that label a secret, and what the whole name around one of them says."""

import re
from functools import lru_cache

from ledger.log.secrets.values import NAME_PARTS, before, end_of, is_random, is_wordy

_IN_OTHER_LANGUAGES = (
    "passwort|kennwort|wachtwoord|passord|adgangskode|lösenord|losenord|salasana|mot de passe"
    "|mot_de_passe|motdepasse|contraseña|contrasena|contrasenya|senha|palavra-passe|parola|hasło"
    "|haslo|heslo|lozinka|jelszó|jelszo|şifre|sifre|пароль|парола|κωδικός|סיסמה|كلمة المرور"
    "|كلمة السر|رمز عبور|पासवर्ड|รหัสผ่าน|mật khẩu|mat_khau|kata sandi|kata_sandi|密码|密碼|口令"
    "|パスワード|비밀번호|암호"
)
PASSWORD_WORDS = (
    *("password", "passwd", "passphrase", "pass phrase", "passcode", "passw0rd"),
    *_IN_OTHER_LANGUAGES.split("|"),
)
ABBREVIATIONS = ("pass", "pwd", "pw", "pswd", "psw", "psk", "mdp", "clave")
"""They mean a password only as a word of their own, and not always then."""

SECRET_WORDS = (
    *(
        "secret",
        "token",
        "credential",
        "creds",
        "_pat",
        "salt",
        "pepper",
        "geheim",
        "segredo",
        "schlüssel",
        "chave",
    ),
    *("clé", "секрет", "токен", "ключ", "密钥", "秘钥", "令牌", "トークン", "apiキー", "토큰"),
)
_KEY_PURPOSES = (
    *("api", "access", "secret", "private", "account", "auth", "app", "client", "encryption"),
    *("license", "master", "service", "session", "shared", "signing", "subscription", "role"),
    *("admin", "deploy", "hmac", "jwt", "webhook", "licence", "write", "consumer", "application"),
)
KEY_WORDS = ("_key", "-key", ".key", " key", "apikey", "accesskey", "privatekey", "masterkey")

_OPEN_KEYS = ("public", "pub", "publishable", "cache", "primary", "idempotency", "gpg", "sort")
_TOKEN_PURPOSES = (*_KEY_PURPOSES, "bearer", "refresh", "bot", "personal")
_JOINED_PASSWORDS = ("store", "key", "require", "db", "pg", "root", "admin", "user", "bind", "ssh")
_ABOUT_THE_SECRET = (
    " id ids name names file files filename path dir url uri endpoint type kind length len size min"
    " max count limit ttl age expiry expires expiration lifetime timeout at days seconds ms time"
    " field label hint prompt placeholder message msg error text title description help policy"
    " regex pattern format prefix suffix header param env var variable ref arn version algorithm"
    " alg method mode provider manager store backend encoder hasher hashers scheme strength rules"
    " required enabled disabled authentication encryption reset changed input form button selector"
    " class command cmd stdin source location index usage address sha fingerprint digest hash"
    " template route page link char chars attribute column option flag callback helper domain host "
    "encrypted hashed public query rate mgr "
)
_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."


@lru_cache(maxsize=1024)
def may_label(name: str) -> bool:
    """Return whether a name has a part that could label a secret, as a quick first test."""
    lower = name.lower()
    return any(map(lower.__contains__, NAME_PARTS + PASSWORD_WORDS))


class Name:
    """In `--db-password-old`, the qualifier is `--db-` and the suffix is `-old`."""

    def __init__(self, text: str, start: int, end: int) -> None:
        start += text[start] in "_-. "
        preceding = before(text, start).replace("\\n", "\n").replace("\\t", "\t")
        self.lead = preceding.rstrip(_NAME_CHARS)
        self.qualifier = preceding[len(self.lead) :]
        self.keyword = text[start:end]
        self.end = end_of(r"(?a)(?:[\w]|-(?=\w)|\.(?=[\w.]+ ?[=:] ?[^=]))*+", text, end, end + 42)
        self.suffix = text[end : self.end]
        self._next = text[end : end + 24]
        self.whole = self.qualifier + self.keyword + self.suffix
        self.word = self.keyword.lower()
        self.purpose = (self.qualifier or self.lead).lower().rstrip("_-. ")

    def is_label(self) -> bool:
        """Not where the keyword is part of another word, as in `bypass` or `tokenizer`, nor where
        the name is of something about the secret, as `PASSWORD_FILE` is."""
        suffix = self.suffix
        runs_on = suffix[:1].isalpha() and (suffix[0].islower() or self.keyword.isupper())
        is_inflected = suffix.lower() in ("s", "o", "key") or suffix[:2].lower() == "s_"
        if runs_on and (self.word in ABBREVIATIONS or not is_inflected):
            return False
        if len(self.word) < 5 and (self.keyword == "pW" or self._is_in_noise()):
            return False
        last = self.qualifier[-1:]
        is_joined = last.isalpha() and not (last.islower() and self.keyword[0].isupper())
        if is_joined and self.word in ABBREVIATIONS:
            return self.is_owned()
        words = re.findall("[A-Z]?[a-z]+|[A-Z]+", suffix)
        return not words or f" {words[-1].lower()} " not in _ABOUT_THE_SECRET

    def is_owned(self) -> bool:
        """Whether the word before says whose password it is, as in `rootpw` and "db pass"."""
        return self.purpose.endswith(_JOINED_PASSWORDS)

    def _is_in_noise(self) -> bool:
        """An id or a hash spells a short keyword now and then."""
        if self.word in ABBREVIATIONS and is_random(self.whole):
            return True
        run = (self.lead + self.qualifier).rpartition(" ")[2][-24:] + self.keyword + self._next
        runs = re.findall("[A-Za-z0-9+/]{20,}", run)
        return any(self.keyword in r and len(re.findall("[A-Z]+", r)) * 5 > len(r) for r in runs)

    def is_password(self) -> bool:
        if self.word in ABBREVIATIONS:
            return self.whole.isupper() and bool(self.qualifier)
        return self.word in PASSWORD_WORDS

    def is_credential(self) -> bool:
        """Whether it can mean nothing else, as `token` and `key` can."""
        if self.word == "key":
            return self.purpose.endswith(_KEY_PURPOSES)
        if self.word == "token":
            return self.purpose.endswith(_TOKEN_PURPOSES)
        return self.word == "secret" or self.word[-3:] == "key" or self.is_password()

    def may_be_key(self) -> bool:
        if self.word != "key" or self.is_credential():
            return True
        is_variable = self.qualifier.endswith("_") and self.keyword.isupper()
        is_query = self.lead.endswith(("?", "&"))
        return (is_variable or is_query) and not self.purpose.endswith(_OPEN_KEYS)

    def is_setting(self, operator: str) -> bool:
        """An environment variable, flag, query or connection string, whose value is not code."""
        if not operator.endswith("=") or " " in operator:
            return False
        return self.whole.isupper() or self.whole[0] == "-" or self.lead.endswith((";", "?", "&"))

    def is_described_by(self, value: str) -> bool:
        """Whether the value is words about the secret: a prompt, or the name of a field."""
        if not is_wordy(value):
            return False
        if " " in value or self.suffix or self.word in PASSWORD_WORDS[6:]:
            return (
                self.word in value.lower()
                or "password" in value.lower()
                or (value.isupper() and "_" in value)
            )
        is_variable = value.isupper() and "_" in value
        return is_variable or _letters(value) in (_letters(self.whole), _letters(self.keyword))


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
