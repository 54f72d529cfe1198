"""What the user typed that is meant to last: standing instructions, conventions, open questions."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ledger.memory.harvest.call_sequence import RuleMatch
from ledger.memory.harvest.message_context import (
    MAX_BARE_MESSAGE_CHARS,
    MAX_BARE_RULES,
    OWN_LIST,
    announces_text,
    is_own_rule,
)
from ledger.memory.harvest.sentences import (
    AGENT_FILE,
    LASTING,
    NAMED_RULE,
    Verdict,
    is_about_software,
    is_preference,
    judge,
    says_it_lasts,
)
from ledger.schemas.conversations import MessageRecorded
from ledger.schemas.facts import Cue

MAX_TYPED_CHARS = 1500
"""A longer message is most likely a plan, a log or a review that was pasted in."""

MAX_SENTENCE_CHARS = 240

# People ask these about anything, so only what they say of software concerns a coding agent.
_GENERAL_ASSISTANTS = ("chatgpt", "claude-ai", "grok")
_GATES = (
    "always", "never", "don't", "dont", "do not", "from now", "forward", "future", "remember",
    "we use", "we're using", "we are using", "moved", "switched", "migrated", "no longer", "uses ",
    "prefer", "instead of", ", not ", "stop ", "open question", "decide", " time you", "whenever",
    "next time", "rule", "convention", "we now", "we only", "before committing", "before you ",
    "this repo", "this project", "this codebase", "from here on", "circumstances", "policy", "tbd:",
    "avoid ", "rather", "we still", "in general",
)  # fmt: skip
_FILLER = (
    r"(?:(?:ok(?:ay)?|no(?! more| longer)|nope|yes|also|and|but|so|oh|btw|fyi|please|pls|important"
    r"|note(?! for)|again|thanks|actually|just(?! this)|heads up|by the way|one more thing"
    r"|a? ?reminder|for the record|keep in mind(?: that)?)\b[\s,:!-]*)*"
)
# A remark before an order, unless it says when or where the order holds.
_LEAD_IN = (
    r"(?:(?:that|this|it|you|i|nice|good|great|perfect|looks?|wrong|cool|hey|one|as i|like i)\b"
    r"(?:[\w', ]{0,24})(?:[,:]| [-\u2013\u2014])"
    r" (?=(?:please )?(?:always|never|from now|going forward))"
    r"|(?:can|could|would) you (?:please )?(?=always|never)"
    rf"|(?:update {AGENT_FILE} and )?add an? (?:instruction|rule)(?: to {AGENT_FILE})?"
    r" to (?=always|never))?"
)
_PREAMBLE = rf"^(?:remember(?::| that)|{NAMED_RULE})\s*(?=\w)"
# "Every project in this monorepo" and "any repo of theirs" are not everywhere.
_EVERYWHERE = (
    r"\b(?:in|for|across) (?:all|every|any)(?: of)?"
    r"(?: my projects|(?: my)? repo(?:s|sitory|sitories)?| projects?(?= i work on))"
    r"(?: i work on)?(?=[,:.!]|$| (?:always|never|use|don't|do not)\b)"
)
_OF_ONE_PROJECT = r"\b(?:we|our|here|repo|repository|project|codebase)\b|\w/|\w\w\.[a-z]{1,5}\b"
_OF_ONE_CHAT = (
    r"\b(?:answer|respon[ds]|repl[yi]|speak|talk|translat|pretend|act as|you(?:'re| are))"
)
# The next sentence completes an order if it names the alternative, the exception or the reason.
_SEQUEL = (
    r"(?:instead|otherwise|except|unless|because|the (?:only|one) exception)\b"
    r"|(?:[\w'`./-]+,? ){1,12}instead\W*$"
)
_SEQUEL_TO_A_BAN = r"(?:use|it|it's|they|they're)\b"
_PREFERENCE = r"(?:use|prefer) `?([\w.-]+)`?,? (?:instead of|not|rather than|over) `?([\w-]+)`?\W*$"
_CAPITAL_FLAG = r"(?<![\w-])-[a-z]*[A-Z]\w*"
_FORBIDDEN = (
    r"(?:(?:never|don't|do not|no longer) (?:ever )?(?:use|run)|stop using|instead of|, not|, never"
    r"|rather than) (?:`([\w ./=-]{2,40})`|([a-z][\w-]+)(?=[.,;!]|$| here| anymore| in this))"
)


def find(
    message: MessageRecorded, source: str, previous: MessageRecorded | None = None
) -> Iterator[RuleMatch]:
    if len(message.text) > MAX_TYPED_CHARS or not _has_gate(message.text):
        return
    sentences = list(_own_sentences(message.text))
    verdicts = [_verdict(sentence) for sentence in sentences]
    is_typed = not (message.scripted or (previous and announces_text(_plain(previous.text))))
    for position, (sentence, following) in enumerate(pairwise([*sentences, ""])):
        if not (judged := verdicts[position]):
            continue
        text = typed = _without_opening(sentence)
        plain = _plain(text)
        category, certain = judged
        is_own = is_typed and _is_own(message, sentences, verdicts, position)
        certain = certain and is_own
        if is_own and category == "question":
            rule = "open-question"
        elif certain or (is_own and is_preference(plain)):
            rule = "user-statement"
        else:
            rule = "possible-statement"  # The views never make it active for being repeated.
        text = _as_sentence(re.sub(_PREAMBLE, "", text, flags=re.IGNORECASE))
        if _completes(plain, following) and f"{sentence} {following}" in message.text:
            text, sentence = f"{text} {_as_sentence(following)}", f"{sentence} {following}"
        bans = re.finditer(_FORBIDDEN, plain)
        forbidden = (ban[2] or typed[ban.start(1) : ban.end(1)] for ban in bans)
        yield RuleMatch(
            rule=rule,
            subject=" ".join([_subject(plain), *re.findall(_CAPITAL_FLAG, typed)]),
            text=text,
            category=category,
            origin="instruction" if certain else "rule",
            in_repo=not re.search(_EVERYWHERE, plain),
            is_general=certain and _is_general(plain, source),
            weight=0.95 if certain else 0.6,
            quotes=[(message, sentence)],
            cues=tuple(Cue("command", tuple(command.split())) for command in forbidden),
        )


def _verdict(sentence: str) -> Verdict | None:
    if len(sentence) > MAX_SENTENCE_CHARS or not _has_gate(sentence):
        return None
    return judge(_plain(_without_opening(sentence)))


def _is_own(
    message: MessageRecorded, sentences: list[str], verdicts: list[Verdict | None], position: int
) -> bool:
    plain = [_plain(sentence) for sentence in sentences]
    # A sentence that gives a rule's reason or alternative belongs to that rule.
    others = [
        n
        for n, verdict in enumerate(verdicts)
        if not verdict and not (n and verdicts[n - 1] and _completes(plain[n - 1], plain[n]))
    ]
    before = [plain[n] for n in others if n < position]
    after = plain[position + 1 :]
    after = [sentence for n, sentence in enumerate(after, position + 1) if not verdicts[n]]
    is_listed = any(re.match(OWN_LIST, sentence) for sentence in before)
    lasts = is_listed or says_it_lasts(_plain(_without_opening(sentences[position])))
    # The items of a list are usually the terms of one task.
    if not is_listed and plain[position].startswith(("- ", "* ")):
        return False
    is_lengthy = len(message.text) > MAX_BARE_MESSAGE_CHARS
    if not lasts and (is_lengthy or sum(map(bool, verdicts)) > MAX_BARE_RULES):
        return False
    return is_own_rule(plain[position], before, after, says_it_lasts=lasts)


def _without_opening(sentence: str) -> str:
    opening = re.match(rf"(?:[-*] )?{_FILLER}{_LEAD_IN}(?:please )?", _plain(sentence))
    text = sentence[opening.end() :] if opening else sentence
    return text.rstrip("?") if opening and " you " in opening[0] else text


def _as_sentence(text: str) -> str:
    text = text.rstrip(" .!")
    return text[:1].upper() + text[1:] + ("" if text.endswith("?") else ".")


def _completes(order: str, following: str) -> bool:
    plain = _plain(following)
    if len(plain) > MAX_SENTENCE_CHARS or plain.endswith("?") or judge(plain) == ("pattern", True):
        return False
    is_ban = re.search(r"\b(?:never|don'?t|do not)\b", order)
    return bool(re.match(_SEQUEL, plain) or (is_ban and re.match(_SEQUEL_TO_A_BAN, plain)))


def _is_general(order: str, source: str) -> bool:
    if re.search(f"{_OF_ONE_PROJECT}|{_OF_ONE_CHAT}", order):
        return False
    return source not in _GENERAL_ASSISTANTS or is_about_software(order)


def _subject(sentence: str) -> str:
    """The same for sentences that differ only in manner."""
    gist = re.sub(LASTING, "", sentence).strip(" ,:").removeprefix("always ")
    if preference := re.match(_PREFERENCE, gist):
        return f"said:use {preference[1]} not {preference[2]}"
    words = re.findall(r"[\w+#]+", re.sub(r"^(?:do not|don'?t)\b", "never", gist))
    return "said:" + " ".join(word for word in words if word not in ("please", "the", "ever"))


def _plain(text: str) -> str:
    # Lower case must keep every position, which it does not for a dotted capital I.
    return text.replace("\u0130", "I").lower().replace("\u2019", "'")


def _has_gate(text: str) -> bool:
    plain = _plain(text)
    return any(gate in plain for gate in _GATES)


def _own_sentences(text: str) -> Iterator[str]:
    """Sentences up to the first sign of pasted matter, leaving out code blocks and quotations."""
    fenced = quoted = False
    for line in text.splitlines():
        stripped = line.strip()
        if stripped.startswith(("```", "~~~", '"""')):
            fenced ^= stripped.count(stripped[:3]) == 1
        elif fenced or stripped.startswith((">", "|", "//", '"', "+")) or line[:2] in ("  ", "\t"):
            continue
        elif stripped.startswith(("#", "<", "---", "**")):
            return
        else:
            for sentence in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+", stripped):
                if _introduces_other_words(_plain(sentence)):
                    return
                if not quoted and sentence.count('"') % 2 == 0:
                    yield sentence
                quoted ^= sentence.count('"') % 2 == 1


def _introduces_other_words(sentence: str) -> bool:
    """After `the reviewer wrote:` or `build this:` comes someone else's text, or one task's."""
    if re.search(r"\b(?:says?|said|wrote|writes|reads|pasted?|following)\b[^.]{0,30}:", sentence):
        return True
    if sentence.startswith(("you are a", "you are the", "your task")):
        return True
    return sentence.endswith(":") and not re.match(OWN_LIST, sentence)
