"""Every secret here is put together at run time, so that no scanner mistakes it for a leak."""

import base64
import json
import random
import re
import string
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.log import redaction
from ledger.log.redaction import SCREEN_FROM_BYTES, redact, redact_spans
from ledger.log.secrets.rules import RULES
from ledger.schemas.base import Event, Evidence
from ledger.schemas.facts import FactStated
from ledger.schemas.observations import ObservationRecorded


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def hexes(length):
    return noise(length, "0123456789abcdef")


def b64(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def armour(edge, kind="RSA "):
    return f"-----{edge} {kind}PRIVATE" + " KEY-----"


UUID = "-".join(hexes(n) for n in (8, 4, 4, 4, 12))
KEY_LINES = [noise(64), noise(65)[1:], noise(10) + "=="]
PEM = "\n".join([armour("BEGIN"), *KEY_LINES, armour("END")])
PADDING = ObservationRecorded("." * SCREEN_FROM_BYTES)


def encode_redacted(events):
    """As in a new process, so that a small batch takes the path for small batches."""
    return redaction.encode_redacted(events, redaction.Screen())


TOKENS = [
    ("github-token", "ghp" + "_" + noise(36)),
    ("github-token", "github" + "_pat_" + noise(22) + "_" + noise(59)),
    ("gitlab-token", "glpat" + "-" + noise(20)),
    ("anthropic-key", "sk-" + "ant-api03-" + noise(93) + "AA"),
    ("openai-key", "sk-" + "proj-" + noise(60) + "_" + noise(40)),
    ("api-key", "sk-" + noise(48)),
    ("aws-key", "AK" + "IA" + noise(16, string.ascii_uppercase + "234567")),
    ("google-key", "AI" + "za" + noise(35)),
    ("slack-token", "xox" + "b-" + noise(12, string.digits) + "-" + noise(24)),
    ("stripe-key", "sk_" + "live_" + noise(24)),
    ("huggingface-token", "hf" + "_" + noise(34, string.ascii_letters)),
    ("npm-token", "npm" + "_" + noise(36)),
    ("pypi-token", "pypi-" + "AgEIcHlwaS5vcmc" + noise(70)),
    ("sendgrid-key", "SG" + "." + noise(22) + "." + noise(43)),
    ("azure-secret", "abc8" + "Q~" + noise(34)),
    ("jwt", ".".join([b64('{"alg":"HS256"}'), b64('{"sub":"12"}'), noise(43)])),
    ("private-key", base64.b64encode(PEM.encode()).decode()),
]

PASSWORD_PLACES = [
    "postgres://app:§@db.internal:5432/app",
    "redis://:§@cache:6379",
    "app:§@tcp(db:3306)/app",
    "export DB_PASSWORD=§",
    "PGPASSWORD=§ psql -h db",
    "DB_PASS='§'",
    "db:\n  password: §\n  port: 5432",
    "password = §\r\nuser = app",
    '{"user": "app", "password": "§"}',
    'password: str = "§"',
    "'password' => '§',",
    'dbPassword := "§"',
    'os.environ["DB_PASSWORD"] = "§"',
    "login --password § --verbose",
    "login --password=§",
    "mysql -u root -p§ app",
    "sshpass -p § ssh db",
    "curl -u admin:§ https://api.test",
    "Server=db;User Id=sa;Password=§;Encrypt=true",
    "Server=db;Uid=sa;Pwd=§;",
    "host=db password=§ sslmode=require",
    "https://api.test/login?password=§&next=1",
    "<password>§</password>",
    "CREATE USER app WITH PASSWORD '§';",
    "CREATE USER app IDENTIFIED BY '§';",
    "my password is §.",
    "The password for the staging database is §, do not share it",
    "**Password:** §",
    "Password: `§`",
]
CHOSEN_PASSWORD_PLACES = [
    "log in as admin with password § and look",
    "I changed the password to § yesterday",
    "- name: DB_PASSWORD\n  value: §",
    "machine api.test login app password §",
    'connect(user="app", password="§")',
    '["login", "--password", "§"]',
]
KEY_PLACES = [
    "Authorization: Bearer §",
    "curl -H 'authorization: token §' https://api.test",
    '{"Authorization": "Basic §"}',
    "send Bearer § with it",
    "X-Api-Key: §",
    "Set-Cookie: sid=§; Path=/; HttpOnly",
    "API_KEY=§",
    "MAILER_KEY=§",
    "SECRET_KEY_BASE=§",
    "aws_secret_access_key = §",
    'const apiKey = "§";',
    "client_secret: §",
    "//registry.test/:_authToken=§",
    "deploy --token § --force",
    "https://api.test/v1?key=§&q=1",
    "https://§@git.test/team/app.git",
    "the API key is §.",
]
STRENGTHS = [
    "sword" + "fish",
    "hunter" + "22",
    "Tr0ub" + "4dor!x",
    "Winter" + "2031#",
    "qZ7r" + "T2mXk9Lw",
]


def shapes():
    """Each section of the file needs a stronger password than the one before it."""
    sections = Path(__file__).with_name("secret_shapes.txt").read_text("utf-8").split("\n## ")[1:]
    for weakest, section in enumerate(sections):
        for line in section.splitlines()[1:]:
            place = line.replace("⏎", "\n").replace("⇥", "\t")
            yield from ((place, password) for password in STRENGTHS[weakest:])


SECRETS = [
    *shapes(),
    ("postgres://app:§@db/app", "a/b!" + "c?d#9"),
    ("DB_PASSWORD=§\nDB_USER=app", "purple monkey" + " dishwasher"),
    ("db:\n  password: §\n  port: 1", "purple monkey" + " dishwasher"),
    ("Server=db;Password=§;Encrypt=true", "purple" + " monkey"),
    ("ann:§", "$apr1" + "$" + noise(8) + "$" + noise(22)),
    ("the card's PIN is §", "48" + "21"),
    *(
        (place, password)
        for place in PASSWORD_PLACES
        for password in ("hunter" + "2", "sword" + "fish", "Tr0ub" + "4dor!x", "Pass" + "word123")
    ),
    *((place, "hunter" + "2") for place in CHOSEN_PASSWORD_PLACES),
    *((place, key) for place in KEY_PLACES for key in (noise(32), hexes(40), UUID)),
    ("Cookie: theme=§", f"dark; sid={noise(20)}"),
    ("postgres://app:§@db/app", "p@ss" + ":w0rd"),
    ("postgres://app:§@db/app", "ab/c" + "D3f+gh"),
    ('password = "§"', "correct horse" + " battery staple"),
    ('password = "§"', 'qu\\"ote' + "d1"),
    ("DB_PASSWORD=§", "pä§" + "wört"),
    ("DB_PASSWORD=§", "Summer" + ".Rain(24)"),
    ("DB_PASSWORD=§", "top" + "_secret"),
    ("DB_PASSWORD=§", "a1;b2" + ",c3&d4"),
    ("DB_PASSWORD=§", "not" + "yourpass9"),
    ("İİİ password:\t§", "hunter" + "2"),
    ("DB_PASSWORD=§", "my.own" + ".words"),
    ("DB_PASSWORD=§", "ab\\" + "cd12"),
    ("password: §", "Correct" + "Horse"),
    ("password: |\n  §\nuser: app", "hunter" + "2"),
    ('password = """§"""', "hunter" + "2"),
    ('token: "§"', "abcdef" + "123456"),
    ("secret: §", "open" + "sesame"),
    ('SECRET_KEY = "§"', "(a$b&c" + "=1*xq9zz"),
    ("Authorization: Bearer §", "open" + "sesame"),
    ("JWT_SECRET=§", "super" + "secret"),
    ("https://hooks.slack.com/" + "services/T01/B02/§", noise(24)),
    ("https://blob.test/a?sv=1&sig=§&sp=r", noise(43) + "%3D"),
    *(("use § here", token) for _, token in TOKENS),
    ("the key:\n§\nthanks", PEM),
    ("a § b", "<private>my\ndiagnosis</private>"),
]

WEAK_PLACES = [
    *("token: §", "token=§", 'TOKEN = "§"', "<token>§</token>", '.withToken("§")', "--api-key §"),
    *(
        "API key: §",
        "api key = §",
        "the secret is §",
        "the pass is §",
        "db pass §",
        "wifi pwd § ok",
    ),
    *("password (staging): §", "the password we chose, §, fails", "login with ann / §"),
    *("user,password\nann,§", "secret:\n  §", "ENV JWT_SECRET §", "AUTH §", "masterauth §"),
    'bcrypt.hash("§", 10)',
]

HARMLESS = [
    "verify(token=header2)",
    "token = parts2",
    f'{{"salt": "{hexes(32)}"}}',
    "checkToken('token1', 'nonce123')",
    "turn the private key to libp2p form",
    f"commit {hexes(40)} sha256:{hexes(64)} session {UUID}",
    f'cache_key = "{hexes(40)}"',
    f'{{"key": "{UUID}", "input_tokens": 123456789}}',
    f"GPG_KEY={hexes(40).upper()}",
    "token = lexer.next()",
    "import type { Node, Token } from 'lexer5'",
    'token = "identifier"',
    "password: str",
    "password: SecretStr",
    "configure(SECRET_KEY=settings.SECRET_KEY)",
    "Authorization: Bearer ACCESS_TOKEN",
    "password: Optional[str] = None",
    "max_tokens=4096",
    "self.password = password",
    "connect(password=password, token=token)",
    "connect(password=args.password)",
    "password = getpass()",
    'password = os.environ["DB_PASSWORD"]',
    "const apiKey = process.env.API_KEY;",
    "Password: cfg.Password,",
    'print("password: " + value + "!")',
    "if password == other:",
    "DB_PASSWORD=$DB_PASSWORD",
    "DB_PASSWORD=${DB_PASSWORD:-}",
    "password: ${{ secrets.DB_PASSWORD }}",
    "API_KEY=<your-api-key>",
    "API_KEY=your_api_key_here",
    "DB_PASSWORD=\nDB_HOST=localhost",
    'DB_PASSWORD=""',
    "password: ********",
    '"password": "Enter a password"',
    "ghp" + "_" + "x" * 36,
    "Authorization: Bearer $TOKEN",
    "Bearer authentication is used",
    "postgres://user:password@localhost/db",
    "postgres://app:${PASSWORD}@localhost/db",
    "http://localhost:3000/users/@me",
    "http://localhost:5173/@vite/client",
    "https://web.test:8443/a?mail=me@web.test",
    "ssh://git@git.test:22/team/app.git",
    "--- PASS: TestLogin2 (0.01s)",
    "PWD=/home/app OLDPWD=/srv",
    "cat /etc/passwd: denied",
    "the password is required.",
    "The password is stored in the vault",
    "a password reset link",
    "docker login --password-stdin",
    "docker run -u 1000:1000 mysql -p3306:3306",
    "risk-" + noise(30),
    "credentials: 'same-origin'",
    f"a key file starts with {armour('BEGIN')} and is long",
    "List<PrivateKey> keys",
    "PASSWORD_FILE=/run/secrets/db1",
    '"@cloud/credential-helper": ["@cloud/credential-helper@3.12.8", ""]',
    f"uses: cloud/configure-credentials@{hexes(40)}",
    "render(root, thrownError$12);",
    'revoke(refreshToken, "user-123")',
    "PASSWORD_MIN_LENGTH=12",
    'tokenizer = "gpt2-large"',
    "passwords are hashed with argon2id and PBKDF2-SHA256",
    "def sign(privateKey: Uint8Array)",
    'print(f"password={password!r}")',
    "password: the one that the user typed",
    "mkdir -p Build2024Output",
    "docker run -p 5432:5432 postgres:16",
    "date -u +%Y-%m-%dT%H:%M:%SZ",
    "2026-01-05T10:22:31 main.go:1234:12:warning:unused",
    "echo $TOKEN | docker login --password-stdin",
    'typeof password === "string"',
    "https://registry.test:443/@scope/name",
]


def stored(event, *others):
    return msgspec.json.decode(encode_redacted([event, *others])[0], type=type(event))


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
@pytest.mark.parametrize("place", ["§", "(§).", "a\\n§\\n", "x%3D§", "\x1b[1m§", "鍵§です"])
def test_a_provider_token_is_replaced_by_its_kind(kind, token, place):
    assert redact(place.replace("§", token)) == place.replace("§", f"[redacted:{kind}]")


@pytest.mark.parametrize(("place", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_only_the_secret_is_replaced_however_deeply_it_is_escaped(place, secret):
    text = place.replace("§", secret)
    kind = redact(text).partition("[redacted:")[2].partition("]")[0]
    expected = place.replace("§", f"[redacted:{kind}]")
    for _ in range(3):
        assert redact(text) == expected
        assert redact(expected) == expected
        assert stored(ObservationRecorded(text)).text == expected
        assert stored(ObservationRecorded(text), PADDING).text == expected
        text, expected = (json.dumps(each, ensure_ascii=False) for each in (text, expected))


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_code_hashes_and_placeholders_are_left_alone(text):
    assert redact(text) == text
    assert redact(json.dumps(text)) == json.dumps(text)


@pytest.mark.parametrize(
    "text",
    [
        PEM,
        PEM.replace("\n", "\r\n"),
        PEM.replace("\n", " "),
        PEM.replace("\n", "\\n"),
        PEM.replace("\n", '\\n" +\n  "'),
        PEM.replace("\n", "\n+"),
        PEM.replace("\n", "\n    12→"),
        PEM.replace("\n", "\ndeploy/id_rsa:12:"),
        PEM.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n", 1),
        PEM.replace("RSA ", "OPENSSH "),
        PEM.rpartition("\n")[0],
        PEM.partition("\n")[2],
        "\n".join(["Private-" + "Lines: 3", *KEY_LINES]),
    ],
    ids=range(13),
)
def test_no_line_of_a_private_key_survives(text):
    for redacted in (redact(text + "\nthat is all"), redact_spans(text + "\nthat is all")):
        assert not any(line in redacted for line in KEY_LINES)
        assert redacted.endswith("that is all")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <PRIVATE>b</Private> c <private>d</private>", "a § c §"),
        ("a <private>b <private>c</private> d</private> e", "a § e"),
        ("a <private>never\nclosed", "a [redacted:unclosed-private-tag, 21 characters to the end]"),
    ],
)
def test_private_spans_are_dropped(text, expected):
    assert redact(text) == redact_spans(text) == expected.replace("§", "[redacted:private]")


def test_keys_stay_apart_and_evidence_still_cites_them():
    keys = [f"note/{'ghp' + '_'}{noise(length)}" for length in (36, 37)] + ["a\ud800", "a\ud801"]
    notes = [stored(ObservationRecorded("note", key=key)) for key in keys]
    evidence = tuple(Evidence(key) for key in keys)
    fact = stored(FactStated("s", "text", "fact", "rule", evidence=evidence), PADDING)
    assert len({note.key for note in notes}) == len(keys)
    assert [cited.ref for cited in fact.evidence] == [note.key for note in notes]
    assert noise(36) not in notes[0].key
    assert [stored(note) for note in notes] == notes


def test_a_key_does_not_let_a_guess_at_its_password_be_confirmed():
    keys = {stored(ObservationRecorded("x", key=f"password=hunter{n}")).key for n in range(2000)}
    assert 200 < len(keys) <= 256


def test_keys_that_differ_only_in_a_generated_secret_all_stay_apart():
    keys = [f"api_key={noise(24)}{n}" for n in range(600)]
    notes = [stored(ObservationRecorded("x", key=key)) for key in keys]
    assert len({note.key for note in notes}) == len(keys)
    assert noise(24) not in repr(notes)
    assert stored(notes[0]) == notes[0]


@pytest.mark.parametrize("password", ["letmein" + "1", "hunter" + "2x", "coffee" + "4all"])
@pytest.mark.parametrize("place", WEAK_PLACES)
def test_a_weak_value_is_replaced_under_a_plain_label(place, password):
    text = stored(ObservationRecorded(place.replace("§", password)), PADDING).text
    assert re.sub(r"\[redacted:\w+\]", "§", text) == place


@pytest.mark.parametrize(
    "text", ["Author: Ann Writer", "a permanent fix", "gofmt -w .", "all tests pass"]
)
def test_the_screen_passes_over_everyday_words(text):
    events = [ObservationRecorded(text, key="call_01Pw", tags=("v12x",)), PADDING]
    assert not list(redaction.Screen().suspects(list(map(msgspec.json.encode, events))))


def test_nested_strings_and_mappings_are_redacted():
    class Configured(Event, frozen=True, tag="test.configured"):
        settings: dict[str, str]
        lists: list[list[str]]

    token = TOKENS[0][1]
    event = stored(Configured({"password": "hunter" + "2", token: "x"}, [[token]]), PADDING)
    assert event.settings["password"] == "[redacted:password]"
    assert token not in repr(event)


def test_generated_ids_are_left_alone_whatever_word_they_happen_to_spell():
    words = {word for rule in RULES if rule.any_case for word in rule.keywords if word.isalnum()}
    ids = [f"call_01{noise(5)}{word}{noise(14)}" for word in sorted(words) if len(word) < 5]
    ids = list(filter(str.isascii, ids))
    ids += [id.replace(noise(14), noise(14).swapcase()) for id in ids]
    for text in (*ids, " ".join(ids), "\n".join(ids)):
        assert redact(text) == text


def test_lone_surrogates_are_replaced():
    assert stored(ObservationRecorded("a\udc80b 😀")).text == "a\ufffdb 😀"


def test_only_events_with_secrets_change_in_a_large_batch():
    texts = [f"{TOKENS[0][1]} {n}" if n % 7 in (0, 1) else f"note\n{n}" for n in range(2003)]
    assert encode_redacted([ObservationRecorded(text) for text in texts]) == [
        msgspec.json.encode(ObservationRecorded(redact(text))) for text in texts
    ]
    assert encode_redacted([]) == []


FRAGMENTS = sorted(
    {keyword for rule in RULES for keyword in rule.keywords if rule.any_case}
    | {*" \t\n\"'\\=:;,@/-<>é", " is ", "API_", "--", "</private>", "hunter2", noise(32), PEM}
)
WHOLE = [place.replace("§", secret) for place, secret in SECRETS]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.sampled_from(WHOLE), max_size=8).map("".join))
def test_redaction_is_idempotent_and_the_screen_hides_nothing(text):
    redacted = redact(text)
    assert redact(redacted) == redacted
    assert stored(ObservationRecorded("x", tags=(text,)), PADDING).tags == (redacted,)


def test_a_short_append_does_not_load_re2():
    script = (
        "import sys; from ledger.log.redaction import encode_redacted;"
        "from ledger.schemas.observations import ObservationRecorded as Note;"
        "encode_redacted([Note('the token: expired')]); sys.exit('re2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
