r"""What secrets look like.

A rule is tried wherever one of its keywords stands, and its `follows` pattern must match right
there. The same pattern screens encoded JSON in RE2, so it keeps to the syntax that both engines
share, and it still matches once its text is JSON-escaped: quotes are QUOTE and blanks are BLANK.
For linear time, it can fail only within a bounded distance or a run that holds no keyword.
`locate` then finds the secret itself, or declines.
"""

import re
from collections.abc import Callable, Sequence

from ledger.log.secrets import commands, context, labels, tables
from ledger.log.secrets import finders as find
from ledger.log.secrets.names import ABBREVIATIONS, KEY_WORDS, PASSWORD_WORDS, SECRET_WORDS
from ledger.log.secrets.values import BREAK, LINE, NAME_PARTS, Found, Span

Locate = Callable[[str, int, Found], Span | list[Span] | None]

QUOTE = r"""(?:\\*["'`])"""
BLANK = r"(?:[ \t]|\\+t)"
# The rest of a name. A lone `s` is not one, since nearly every turn counts its `tokens`.
_SUFFIX = r"(?:[^\Ws][\w-]{0,40}|[s.-][\w-]{1,40})?"

# What the screen reads in place of each piece. A bare double quote ends a JSON string, and no rule
# reads on into the next. Seeing letter case, it can also tell `authToken` from `author`.
_IN_JSON = {
    _SUFFIX: r"(?:(?-i:[A-Z0-9_])[\w-]*|o|key|[s.-][\w-]+)?",
    QUOTE: r"""(?:\\+"|\\*['`])""",
    LINE: r'(?:[^"\\]|\\+[^n\\])',
    "[^ ]": r'(?:[^ "\\]|\\.)',
    r"[^|\n]": r'(?:[^|"\\]|\\.)',
    "[^a-z]": '[^a-z"]',
}
_WORD_START = r"(?:[^a-z]|\\[bfnrt]|\\u\w{4}|%\w\w|[\[;\d]m)"


class Rule:
    """With `any_case`, keywords and pattern are in lower case and see a lower-case text.

    `starts_word` says that `locate` declines a keyword inside a word, so the screen can pass less.
    A `far` rule reads on for lines from a common word. Such rules are screened for apart from the
    rest, since their states would multiply.
    """

    def __init__(
        self,
        kind: str,
        keywords: str,
        follows: str,
        locate: Locate,
        *,
        any_case: bool = True,
        starts_word: bool = False,
        far: bool = False,
    ) -> None:
        self.kind = kind
        self.keywords = keywords.split("|")
        self.follows = follows
        self.locate = locate
        self.any_case = any_case
        self.starts_word = starts_word
        self.far = far

    def screen(self) -> bytes:
        """An RE2 pattern that matches encoded JSON wherever this rule could find a secret."""
        follows = self.follows
        for in_text, in_json in _IN_JSON.items():
            follows = follows.replace(in_text, in_json)
        # Escapes lengthen a text, and RE2 needs no upper bounds to stay linear.
        follows = re.sub(r"\{(\d+),\d+\}", r"{\1,}", follows)
        words = [word for word in self.keywords if self.starts_word and word[0].isalnum()]
        others = [word for word in self.keywords if word not in words]
        starts = [
            lead + _any_of(some) for lead, some in ((_WORD_START, words), ("", others)) if some
        ]
        return f"(?{'i' if self.any_case else ''}:(?:{'|'.join(starts)})(?:{follows}))".encode()


def _any_of(words: Sequence[str]) -> str:
    # The screen reads bytes, and so knows the cases of ASCII letters only.
    cased = [word for word in words if not word.isascii()]
    # RE2 merges the common starts of neighbours, and then builds its states faster.
    spellings = sorted({*words, *map(str.upper, cased), *map(str.capitalize, cased)})
    return f"(?:{'|'.join(map(re.escape, spellings))})"


def _token(kind: str, prefixes: str, shape: str) -> Rule:
    """`shape` is the least that must follow the prefix. The token runs to the end of its word."""
    return Rule(kind, prefixes, shape, find.prefixed_token, any_case=False)


def _base64(kind: str, prefixes: str, shape: str) -> Rule:
    return Rule(kind, prefixes, shape, find.base64_token, any_case=False)


def _webhook(kind: str, address: str, path: str) -> Rule:
    return Rule(kind, address, path + r"([\w-]{20})", find.webhook_token, any_case=False)


_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-f]"

_PROVIDERS = (
    _token("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50}"),
    _token("sync-key", "LEDGER-SYNC-KEY-1:", r"[\w=-]{40}"),
    _token("sync-key", "lMQg", r"[\w-]{68}"),  # How one starts if copied without its prefix.
    _token("anthropic-key", "sk-ant-", r"[\w-]{20}"),
    _token("openrouter-key", "sk-or-v1-", _HEX + "{32}"),
    _token("openai-key", "sk-proj-|sk-svcacct-|sk-admin-|sk-None-", r"[\w-]{20}"),
    _token("api-key", "sk-", f"{_ALNUM}{{20}}|(?:[a-z]{{2,4}}-)?{_HEX}{{8}}-{_HEX}{{4}}-"),
    _token("artifactory-key", "AKCp|cmVmdGtu", _ALNUM + "{50}"),
    _token("atlassian-token", "ATATT3|ATCTT3", r"[\w-]{30}"),
    _token("aws-key", "AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}\b"),
    _base64("aws-key", "ABSK|bedrock-api-key-", "[A-Za-z0-9+/]{40}"),
    _token("brevo-key", "xkeysib-", _HEX + "{64}"),
    _token("databricks-token", "dapi", _HEX + "{32}"),
    _token("digitalocean-token", "dop_v1_|doo_v1_|dor_v1_", _HEX + "{40}"),
    _token("docker-token", "dckr_pat_|dckr_oat_", r"[\w-]{20}"),
    _token("doppler-token", "dp.pt.|dp.st.|dp.sa.|dp.ct.", r"(?:[\w-]{2,35}\.)?\w{40}"),
    _base64("fly-token", "fm2_|fo1_", r"[\w+/-]{40}"),
    _token("github-token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", r"\w{20}"),
    _token(
        "gitlab-token", "glpat-|gldt-|glrt-|glptt-|glcbt-|gloas-|glagent-|GR1348941", r"[\w-]{20}"
    ),
    _token("google-key", "AIza", r"[\w-]{30}"),
    _token("google-token", "ya29.|GOCSPX-|1//0", r"(?:c\.)?[\w-]{24}"),
    _base64("grafana-token", "glsa_|glc_|eyJrIjoi", _ALNUM + "{32}"),
    _token("groq-key", "gsk_", _ALNUM + "{40}"),
    _token("heroku-key", "HRKU-", r"[\w-]{30}"),
    _token("huggingface-token", "hf_|api_org_", _ALNUM + "{30}"),
    _token("langsmith-key", "lsv2_pt_|lsv2_sk_", _HEX + "{32}"),
    _token("linear-key", "lin_api_", _ALNUM + "{32}"),
    _token("netlify-token", "nfp_", _ALNUM + "{32}"),
    _token("notion-token", "ntn_|secret_", _ALNUM + "{43}"),
    _token("npm-token", "npm_", _ALNUM + "{30}"),
    _base64("onepassword-token", "ops_eyJ", _ALNUM + "{40}"),
    _token("openshift-token", "sha256~", r"[\w-]{43}"),
    _token("perplexity-key", "pplx-", _ALNUM + "{40}"),
    _token("planetscale-token", "pscale_tkn_|pscale_pw_|pscale_oauth_", r"[\w-]{30}"),
    _token("postman-key", "PMAK-", _HEX + "{24}-"),
    _token("pulumi-token", "pul-", _HEX + "{40}"),
    _token("pypi-token", "pypi-AgE", r"[\w-]{30}"),
    _token("replicate-token", "r8_", _ALNUM + "{35}"),
    _token("rubygems-key", "rubygems_", _HEX + "{48}"),
    _token("sendgrid-key", "SG.", r"[\w-]{22}\.[\w-]{20}"),
    _base64("sentry-token", "sntrys_|sntryu_", _ALNUM + "{30}"),
    _token("shopify-token", "shpat_|shpca_|shppa_|shpss_", _HEX + "{32}"),
    _token("slack-token", "xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxe-|xoxc-|xapp-", r"\d[\w-]{16}"),
    _token("square-token", "sq0atp-|sq0csp-", r"[\w-]{22}"),
    _token("stripe-key", "sk_live_|sk_test_|rk_live_|rk_test_|sk_prod_|whsec_", _ALNUM + "{16}"),
    _token("supabase-key", "sbp_|sb_secret_", r"[\w-]{30}"),
    _token("tailscale-key", "tskey-", r"[a-z]{3,8}-[\w-]{20}"),
    _token("vault-token", "hvs.|hvb.", r"[\w-]{24}"),
    _token("xai-key", "xai-", _ALNUM + "{40}"),
    _webhook("slack-webhook", "hooks.slack.com/services/", r"\w{1,16}/\w{1,16}/"),
    _webhook("discord-webhook", "/api/webhooks/", r"\d{1,24}/"),
    Rule("telegram-token", ":AA", r"[\w-]{33}", find.telegram_token, any_case=False),
    Rule("azure-secret", "Q~", r"[\w~.-]{31}", find.azure_secret, any_case=False),
    Rule("jwt", "eyJ", r"[\w-]{7}", find.jwt, any_case=False),
)

_PASSWORDS = "|".join(PASSWORD_WORDS)
_SECRETS = "|".join(SECRET_WORDS)
_KEYS = "|".join(KEY_WORDS)
_RARE_TOOLS = "|".join(tool for tool in commands.TOOLS if tool not in commands.EVERYDAY_TOOLS)
_CUES = (
    "basic_auth|basicauth|wifi|wi-fi|wpa|access code|recovery code|backup code|license code"
    "|addlogin|login as|logins|logon|unlock"
)
_SHORT = "|".join(ABBREVIATIONS)

_TYPE = r"(?:: ?(?:str|string|&str) ?| string )"
_BLOCK = rf"(?:[|>]-?{BREAK} +)"
_ASSIGNS = (
    rf"{_SUFFIX}(?:{QUOTE}\]?|\*\*)?(?:{_TYPE}=|{BLANK}*(?::\*\*|:=|=>|[:=])){BLANK}*{_BLOCK}?"
)
_SAYS = (
    r"(?:(?: (?:for|of|to|on)(?: [\w.@/-]{1,30}){1,4}?)?"
    r"(?: (?:is|was|to|ist|est|es|lautet)(?: now| still| just)?:?|:))? ([^ ]{4})"
)
# What words seldom have, and nearly all that is generated or chosen to be hard to guess has.
_ODD = r"(?:[a-z][0-9]|[a-z][_-][0-9][0-9]|\w[!@#$%^&*][\w!])"
_ASSIGNS_KEY = (
    rf"{_ASSIGNS}({QUOTE}[^ ]{{6}}|[\w+/~.!@#%^*$&-]{{0,40}}?{_ODD}"
    rf"|[\w+/~-]{{6,200}}(?:$|[ \r\n'`&\"\\]))"
    rf"|{_SUFFIX}=([\w+/~.:!@#%^*$&-]{{6}})"
)
_ON_LINE = LINE + "{0,160}?"
_NEXT_LINE = rf"(?:\\*{BREAK}{_ON_LINE})?"
_ODD_WORD = rf"{QUOTE}?[\w.+/!@#$%^&*-]{{0,40}}?{_ODD}"
_ODD_NEARBY = (
    rf"{_ON_LINE}{_ODD}|[\w-]{{0,40}}(?:{QUOTE}?(?: ?[:=(]|</key>)|{_TYPE}=| is:){BREAK}"
    rf"(?:{BREAK}|[`\w]{{3,8}}{BREAK})?{_ON_LINE}{_ODD}"
)
_FIELD = (
    rf"[\w-]{{0,40}}(?:{QUOTE}|</|,|{BREAK}| -|: ?{BREAK}){_ON_LINE}{_NEXT_LINE * 4}"
    rf"(?:{context.VALUE_FIELDS}){QUOTE}?(?: *[:=>]| {_ODD_WORD})"
)
_FALLS_BACK = (
    rf"\w{{0,40}}(?:{QUOTE}?[\])]? ?(?:\|\||\?[?:=]|or|==|<-|\.\w+\(|\| ?default\()=? ?{QUOTE}"
    rf"|{QUOTE}, ?(?:\w+ ?[=:] ?)?{QUOTE}|:-|>)[^ ]{{4}}"
)
_ARGUMENTS = (
    rf"\w{{0,30}}{QUOTE}?(?: ?[:=] ?|\.\w+)?[(\[](?:{BREAK}{_ON_LINE}{_NEXT_LINE * 3}|{_ON_LINE})"
    rf"(?:{QUOTE}, ?{QUOTE}|{QUOTE}[^ ]{{0,40}}?{_ODD})"
)
_ACCOUNT = (
    rf"(?:name)?(?:{QUOTE}?(?:[:,] ?|[/%])|(?:[: ]{LINE}{{0,60}}?)?(?: /| with| using| and) "
    rf"|:? [\w.@-]{{1,40}}:){_ODD_WORD}"
)

_LABELS = _any_of([word for word in NAME_PARTS + PASSWORD_WORDS if word != "key"])
NAMED_VALUE = rf'(?i:{_LABELS}|[^"]key|key[^"])[^"]*":\[*"'.encode()
"""Screens for a mapping whose name may label its value. Most events have a field called `key`."""

SPAN_RULES = (
    Rule("private", "<private", find.PRIVATE_TAG_END, find.private_span),
    Rule("private-key", "PRIVATE KEY", "(?: BLOCK)? ?----", find.private_key, any_case=False),
    Rule("private-key", "Private-Lines: ", r"\d+", find.putty_key, any_case=False),
)
"""Secrets of many lines, which could not be recognised once a text is cut."""

RULES = (
    *SPAN_RULES,
    *_PROVIDERS,
    # The armour line of a key, itself in base64, as Kubernetes keeps it.
    _base64("private-key", "LS0tLS1CRUdJTiB", "QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI"),
    Rule(
        "password", "://", r'([^\s/:"]{0,200}):([^\s/"]{1,2000}|[\w+/=]{1,99})@', find.url_password
    ),
    Rule("password", "://", r'([^\s/:"]{0,200}):([^\s"]{1,200}?)@[\w\[$]', find.odd_url_password),
    Rule(
        "password",
        ":",
        r"""(\d{4,5}|\*):[\w*-]{1,63}:[\w*.@-]{1,63}:([^\s"'\\]{3,200})""",
        find.pgpass_password,
    ),
    Rule(
        "password-hash",
        "$apr1$|$2a$|$2b$|$2y$|$1$|$5$|$6$|$y$|$argon2|{SHA}|{SSHA}",
        r"[\w./+=$,]{26}",
        find.password_hash,
        any_case=False,
    ),
    Rule("token", "://", r"([\w-]{20,300})@", find.url_token),
    Rule("signature", "sig=|signature=", r"([\w%+/-]{24})", find.url_signature),
    Rule("password", "@tcp(|@unix(", "", find.dsn_password),
    Rule(
        "authorization",
        "authorization",
        rf"(?:{QUOTE}\]?)?{BLANK}*[:=,]{BLANK}*{QUOTE}?(?:([a-z-]{{3,12}}) +)?([\w+/~.-]{{6}})",
        find.authorization,
    ),
    Rule("authorization", "bearer", rf"{BLANK}+()([\w+/~.-]{{12}})", find.authorization),
    Rule("cookie", "cookie", rf"{QUOTE}?[: ] *{QUOTE}?[\w.-]{{1,80}}=", find.cookies),
    Rule("password", f"{_PASSWORDS}|{_SHORT}", _ASSIGNS + r"([^\s=])", labels.assigned_password),
    Rule("secret", f"{_SECRETS}|auth|key", _ASSIGNS_KEY, labels.assigned_key),
    Rule(
        "password",
        "password|passwd|passphrase|-pass|_pass|requirepass|storepass|keypass|pwd",
        r" ([^\s=-])",
        labels.spaced_password,
    ),
    Rule("password", _CUES, rf"{LINE}{{0,60}}?{_ODD}", context.after_cue, starts_word=True),
    Rule("password", ":", r"""([^\s"'\\/:@]{8,40})@[a-z0-9]""", context.in_login),
    Rule(
        "password",
        "@",
        rf"[\w.-]{{1,60}}\.[a-z]{{2,6}}:({_ODD_WORD}[\w!@#$%^&*]*)",
        context.in_login,
    ),
    Rule("password", "auth ", rf"({_ODD_WORD})", labels.spaced_auth),
    Rule(
        "secret",
        "token|secret|key",
        rf"(?: is:?|:)? ({QUOTE}?[\w+/~.!@#$%^&*-]{{10}})",
        labels.said_key,
    ),
    Rule("password", _PASSWORDS, _SAYS, labels.said_password),
    Rule("password", _PASSWORDS, "", context.near_label),
    Rule(
        "password",
        _SHORT,
        rf"(?:{QUOTE}|[^a-z]){_ON_LINE}{_ODD}|{QUOTE}?"
        rf"(?: ?[:=])?{BREAK}{_ON_LINE}{_ODD}|{_FALLS_BACK}",
        context.near_label,
    ),
    Rule(
        "password",
        "pin|otp|passcode|cvv",
        rf"(?:[_ ]?code)?{QUOTE}?(?: is| ?[:=]) ?{QUOTE}?(\d{{3,12}})\b",
        labels.pin,
    ),
    Rule(
        "secret",
        "mnemonic|seed phrase|seed_phrase|recovery phrase",
        rf"{QUOTE}?(?: is:?| ?[:=]) ?{QUOTE}?([a-z]{{3,8}}(?: [a-z]{{3,8}}){{11,23}})",
        labels.word_list,
    ),
    Rule("password", "insert into", rf"{_ON_LINE}(?:pass|pwd|secret|token|key)", tables.inserted),
    Rule(
        "password",
        "identified ",
        r"(?:(?:with|via) \w+ )?(?:by|as|using) (?:password ?\(?)?(\S)",
        commands.sql_password,
    ),
    Rule(
        "password",
        _RARE_TOOLS,
        r"[\w.-]{0,12} [^ ]|thin:|oci:",
        commands.tool_password,
        starts_word=True,
    ),
    Rule(
        "password",
        "|".join(commands.EVERYDAY_TOOLS),
        rf"[as]?(?: {_ON_LINE}(?: \\+{BREAK}{_ON_LINE}){{0,12}}?)? -(?:[a-z]{{0,6}}[up]|a|-user"
        rf"|-proxy-user|-auth)",
        commands.tool_password,
        starts_word=True,
    ),
    Rule(
        "password",
        " -p| -w| -a",
        rf"[ =]?{QUOTE}?[^ ]{{0,40}}?{_ODD}",
        commands.option_password,
    ),
    Rule(
        "password",
        " -u| --user| --auth| --cred| --proxy-user| --login",
        rf"[a-z]{{0,8}}[ =]?{QUOTE}?[\w.@+\\-]{{1,80}}[:%]([^\s/])",
        commands.login_option,
    ),
    Rule(
        "password",
        "echo |printf ",
        rf"[^|\n]{{1,200}}\|{_ON_LINE}(?:{commands.READERS})",
        commands.piped,
    ),
    Rule(
        "password",
        "<<",
        rf"<? ?-?{_ON_LINE}{_NEXT_LINE}{_ODD}|< ?{QUOTE}",
        commands.here_text,
    ),
    Rule(
        "secret",
        f"{_SECRETS}|{_KEYS}",
        f"{_ODD_NEARBY}|{_FIELD}|{_FALLS_BACK}",
        context.near_label,
        far=True,
    ),
    Rule(
        "password",
        f"{_PASSWORDS}|pass|pwd|secret|token|_key| key|apikey",
        rf"(?:{QUOTE}?(?: *[,;|│]|\\+t|\t|  ){_ON_LINE}"
        rf"|{QUOTE}? *){BREAK}{_ON_LINE}{_NEXT_LINE}{_ODD}",
        tables.column,
        far=True,
    ),
    Rule("password", "|".join(commands.CALLS), _ARGUMENTS, commands.argument, far=True),
    Rule(
        "password",
        "admin|root|login|log in|logged in|sign in|user|auth",
        _ACCOUNT,
        context.after_account,
        starts_word=True,
        far=True,
    ),
)
"""Where two rules find the same secret, the earlier one names it. The far ones come last."""
