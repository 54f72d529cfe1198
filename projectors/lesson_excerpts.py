"""The part of a lesson that can be read with no conversation around it, and what that is worth.

Recall has a prompt to say what a lesson is about. A brief or a handbook has none, so most quoted
passages mean nothing there: they answer, point, ask or report.
"""

import re

from msgspec import Struct

from ledger.projectors.recall_topics import distinctive
from ledger.schemas.facts import Lesson, LessonKind

MAX_CHARS = 360
MIN_LASTING_WORDS = 8
LASTING_VALUE = 2.5
MIN_SENTENCE_WORDS = 4
"""A shorter one is an interjection."""
MIN_WORDS = {"person": 6, "agent": 12, "author": 12, "contributor": 12}
MIN_TOPIC_WORDS = {"person": 2, "agent": 5, "author": 5, "contributor": 5}


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{alternatives})(?![\w-])", re.IGNORECASE)


_CODE = re.compile(r"`[^`]+`")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\d\.) +(?=\S)")
_BREAK = re.compile(r" … |(?<=\.) - | - (?=[A-Z`])")
"""What was skipped, or the next item of a list."""
_LEAD_IN = re.compile(
    r"(?:(?:ok(?:ay)?|yes|yeah|no|well|actually|also|btw|honestly)[,.]? (?=i |we |let|do|never)"
    r"|(?:summary|context|note|why|in short|(?:the )?(?:root cause|bug|issue|problem)): |- "
    r"|(?:fix|feat|docs|chore|refactor|test|perf|ci|build)(?:\([^)]*\))?!?: )+",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(
    r"[?{}|`\u2500-\u27bf\u23bf]|=>|https?://|#\d|\w:\d|\b(?=[a-f]*\d)[\da-f]{7,}\b|^[\W\d]"
    r"|(?:^| )(?:\d+[.)]|[a-zA-Z]\)|\*) |: - | - .* - |: .*: |:$|…|\.\.\.$"
    r"|^(?i:can|could|should(?:n'?t)?|shall|why|how|what|is|are|does|do we)\b|!$|\]\("
    r"|\b(?i:why (?:are|is|do\w*)|(?:should|can|could)(?:n'?t)? (?:we|i)|how (?:should|do))\b"
)
_POINTS_BACK = re.compile(
    r"(?:\w+: )?(?:this|that|these|those|it|they|both|neither|each|so|but|and|or|then|now|also|yes"
    r"|no|ok|okay|yeah|if it|here|there|instead|otherwise|however|same|another|which|good"
    r"|right|done|all|if (?:we|you) do(?:n't)?,? we|the fix|\w+ (?:there|it)"
    r"|(?:two|three|some) (?:are|were))\b",
    re.IGNORECASE,
)
_OF_THE_MOMENT = _words(
    r"above|below|here|earlier|option \w|(?:step|phase|line|task|plan)s? \d\S*|currently|right now"
    r"|this (?:pr|branch|change|one|case|session|commit|fix|approach|test|phase)|let me|maybe|might"
    r"|the (?:current|first|second|last|other|old|previous|original|comment|reviewer)|probably"
    r"|likely|seems?|looks?|could|tests? pass(?:es|ed)?|pre-existing|unrelated|already"
    r"|simplest|the fix is simple|(?-i:[A-Z]\d)|test \d\S*|unfortunately"
    r"|review (?:comments|findings|feedback)|the (?:tests?|linter) (?:is|are|was|does\S*|fails)"
)
_OF_THE_WORK = _words(
    r"so far|still|remains?|completed?|is now \w+ing|now pass\w*|(?:re-?)?(?:verified|validated)"
    r"|confirmed|consider|todos?|worker|reviews?|reviewed|audit|findings?|fired"
    r"|(?:tests?|lint\w*|ci|hooks?|checks?|builds?|run)(?: \S+)? (?:failed|(?:is|are) failing)"
    r"|the failed|lint\w* errors?|syntax error|(?:high|medium|low) priority|blocks merge"
    r"|(?-i:(?:[A-Z]|HIGH|MEDIUM|LOW)-\d+|FIXED)|the (?:bug|issue|problem) is|results are in"
    r"|^(?:added|fixed|updated|removed|changed)"
)
"""How the work is going, or what a review or a check said of it. None of that lasts."""
_CHANGE = re.compile(
    r"(?:[\w./-]+: )?(?:[a-z]+ (?<!npm )(?<!git )(?!(?:is|are|has|can\S*|does\S*|only)\b)"
    r"|(?:Add|Updat|Creat|Remov|Chang|Mov|Renam|Fix|Implement|Delet|Replac|Extract|Simplif|Address"
    r"|Document|Record|Mak|Switch|Wrap|Pass|Show|Clos|Extend|Bump|Us|Eliminat|Hoist|Unif|Refactor"
    r"|Introduc|Handl|Set|Drop|Match|Memoiz|Stabiliz)(?:e|es|ed|s|y|ied)? |The fix\b)"
)
"""A sentence that says what a change did, such as a commit's subject."""
_PAST = _words(
    r"(?:was|were|had|did)(?:n't)?|previous(?:ly)?|failed|caused|occurred|used to|broke|before"
)
_CONVERSING = _words(r"i|me|my|you|your|let's|we need|needs? to|should|would|will")
_POINTING = _words(r"this|these|those|it|them|they|that's|that is|now|again|just|first|then|yet")
_ERRAND = _words(
    r"let'?s|please|can you|i want to|i'd like|i need|we need|i (?:am|was|have)|i'm|but|add|fix"
)
_RULE = _words(
    # Elsewhere in a clause, as in "keep the total always visible", they describe the product.
    r"(?:^|(?<=[-,.:;] )|(?:i|we|you|please|and|but|so|also|just|should|must|let'?s"
    r"|(?:you|sure|remember|want|need|have) to) )(?:always|never)"
    r"|(?:not|don'?t) ever|(?<!'d )(?<!personally )prefer|in general"
    r"|from now on|going forward|in (?:the )?future|(?:wher|when)ever (?:we can|possible)"
    r"|we (?:do not|don'?t) (?:use|care|want|do|allow|support)|(?<!\w )(?:do not|don'?t) use"
    r"|on purpose|you (?:do not|don'?t) have|(?:add|save|note)\b.{0,12}\b(?:learning|rule|memory)"
)
_WISH = _words(r"should(?:n'?t)?|must|i want|we (?:do not|don'?t|only|use)|by default")
_REASON = _words(
    r"because|since|so that|(?<=[,\u2014] )so|to (?:avoid|prevent)|otherwise|due to|caus(?:es|ing)"
    r"|which (?:caused|means|breaks|broke)"
)
_CHOICE = _words(
    r"instead of|rather than|intentional(?:ly)?|deliberate(?:ly)?|by design|on purpose"
    r"|decided|chose|trade-?off"
)
_LIMIT = _words(
    r"(?:does not|doesn't|do not|don't) (?:support|allow|accept|work|respect|handle)|cannot|can't"
    r"|silently|requires|rejects|only (?:supports|works|accepts)|limitation|not supported"
)
_BECAUSE = _words(r"because|since")
_POINTS_OUT = _words(r"this|these|those|both|now|same|new|no longer|\w+\.md")
_OUTSIDE_LIMIT = re.compile(
    r"(?<![\w-])(?:(?:(?<=[a-z,;] )[A-Z][\w-]+|\w[a-z\d]*[A-Z][\w-]*|[A-Z]\w+ [A-Z]\w+"
    r"|[\w-]+'s)(?: (?!and|but|that|which|it|now)[\w.()]+){0,3}"
    r"|(?!Th|It |Code|\w+(?:ing|ion) )[A-Z]\w+|npm)"
    r" (?:requires|rejects|ignores|only (?:supports|accepts|allows)"
    r"|(?:does not|doesn't|do not|don't) (?:support|allow|accept|respect|expose|trigger|read))\b"
)
"""Something with a proper name, and what it still will not do: no fix in the repo ends that."""
_CANNOT = _words(r"cannot|can't")
_FAILURE = _words(
    r"caus\w+|bug|fail(?:s|ed|ing)|broken?|crash\w*|race|(?:was|were)(?:n't| not| never| \w+ing)"
    r"|the (?:issue|problem|error) (?:is|was)"
)
_NAME = re.compile(r"[`_]|[a-z][A-Z]|[a-z,] [A-Z]")
_CHORE = _words(r"tests?|lint\w*|typecheck|mocks?|typos?|comments?|duplication")
_DROPPED = _words(r"reverted .*(?:because|since)|abandoned|decided against|ruled out|tried .* but")
_LEFT_OPEN = _words(
    r"(?:is|are) deferred|deferred (?:to|until)|follow-up|out of scope"
    r"|not yet (?:implemented|supported)"
    r"|known (?:issue|limitation|gap)|tech debt|future work"
)
_RECORDS = {"memory": 1.5, "commit": 1.0, "pull-request": 1.0, "plan": 0.5}
"""What was written to be read later, and outlived the talk."""


class LessonExcerpt(Struct, frozen=True):
    """`value` runs from 0 to about 5. One that `is_general` bears on more than one change."""

    text: str
    kind: LessonKind
    value: float
    is_general: bool = False


def excerpt(text: str, lesson: Lesson) -> LessonExcerpt | None:
    """Return the best run of whole sentences that stands alone, if there is one."""
    judge = _of_person if lesson.speaker == "person" else _of_agent
    pieces = _BREAK.split(text.replace("\u2019", "'"))
    runs = [run for piece in pieces for run in _runs(piece, lesson)]
    found = [judge(run, lesson) for run in runs]
    if lesson.speaker != "person":
        sentences = (sentence for run in runs for sentence in _SENTENCE_END.split(run))
        found += filter(None, (_lasting(sentence, lesson) for sentence in sentences))
    return max(found, key=lambda each: (each.is_general, each.value), default=None)


def _runs(piece: str, lesson: Lesson) -> list[str]:
    runs: list[list[str]] = [[]]
    for sentence in _SENTENCE_END.split(piece):
        if not runs[-1] and (lead_in := _LEAD_IN.match(sentence)):
            sentence = sentence[lead_in.end() :]
        prose = _CODE.sub("Code", sentence)
        if not _is_plain(prose, lesson) or len(" ".join([*runs[-1], sentence])) > MAX_CHARS:
            runs.append([])
        elif runs[-1] or not _POINTS_BACK.match(prose):
            runs[-1].append(sentence)
    return [
        text
        for text in map(" ".join, runs)
        if len(text.split()) >= MIN_WORDS[lesson.speaker]
        and len(set(distinctive(text))) >= MIN_TOPIC_WORDS[lesson.speaker]
    ]


def _is_plain(prose: str, lesson: Lesson) -> bool:
    if len(prose.split()) < MIN_SENTENCE_WORDS:
        return False
    if _NOT_PROSE.search(prose) or _OF_THE_MOMENT.search(prose):
        return False
    return lesson.speaker == "person" or not (
        _CONVERSING.search(prose) or _OF_THE_WORK.search(prose)
    )


def _of_person(text: str, lesson: Lesson) -> LessonExcerpt:
    prose = _CODE.sub("Code", text)
    doubts = len(_POINTING.findall(prose)) + len(_ERRAND.findall(prose)) + prose.count('"')
    grounds = sum(bool(sign.search(prose)) for sign in (_REASON, _CHOICE))
    if _RULE.search(prose) and doubts <= 1:
        return LessonExcerpt(text, "preference", 4 + grounds - doubts, is_general=True)
    if _WISH.search(prose):
        return LessonExcerpt(text, "decision", 0.5 + grounds - 2 * doubts)
    return LessonExcerpt(text, lesson.kind, 0)


def _lasting(sentence: str, lesson: Lesson) -> LessonExcerpt | None:
    """One sentence on how things are and will stay, without the story of the change around it."""
    prose = _CODE.sub("Code", sentence)
    if _CHANGE.match(prose) or _POINTS_BACK.match(prose) or _PAST.search(prose):
        return None
    if len(sentence.split()) < MIN_LASTING_WORDS or _POINTS_OUT.search(prose):
        return None
    reason = bool(_REASON.search(prose))
    value = LASTING_VALUE + _RECORDS.get(lesson.medium, 0) / 2 + reason / 2
    is_general = not lesson.commit  # A commit's reasons are about its own lines.
    if _CHOICE.search(prose) and _BECAUSE.search(prose):
        return LessonExcerpt(sentence, "decision", value, is_general)
    if _OUTSIDE_LIMIT.search(prose):
        return LessonExcerpt(sentence, "limit", value + 0.5, is_general=True)
    if _CANNOT.search(prose) and reason:
        return LessonExcerpt(sentence, "limit", value, is_general)
    return None


def _of_agent(text: str, lesson: Lesson) -> LessonExcerpt:
    prose = _CODE.sub("code", text)
    reason, choice, limit, failure = (
        bool(sign.search(prose)) for sign in (_REASON, _CHOICE, _LIMIT, _FAILURE)
    )
    value = _RECORDS.get(lesson.medium, 0) + reason - 0.5 * bool(_CHORE.search(prose))
    value += 0.25 * ("`" in text) - 0.5 * (not _NAME.search(text))
    if _LEFT_OPEN.search(prose):
        return LessonExcerpt(text, "open", value + 1)
    if _DROPPED.search(prose):
        return LessonExcerpt(text, "turned-down", value + 1)
    if not reason:  # What was done, with no why, is in the code and in git's log.
        value -= 1
    if failure:
        return LessonExcerpt(text, "cause", value + 0.5 * (reason + limit))
    if choice:
        return LessonExcerpt(text, "decision", value + 0.5 + 0.5 * reason)
    return LessonExcerpt(text, "limit" if limit else "decision", value + 0.5 * limit - 1)
