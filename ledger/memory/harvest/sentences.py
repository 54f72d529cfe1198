"""Whether one sentence, in lower case, is meant to last.

Most sentences with "always" or "don't" are about the task at hand. One is taken as an order only
if it opens like one, concerns how to work, and points at nothing in the conversation.
"""

import re

from ledger.codebase.programs import vocabulary
from ledger.schemas.facts import Category

Verdict = tuple[Category, bool]
"""The kind of lasting statement that a sentence is, and whether it is worded unmistakably as one.

Whose words they are is for `message_context.py` to say.
"""

MAX_CONVENTION_WORDS = 20

_WAYS_OF_WORKING = vocabulary(
    """use run commit push pull merge rebase amend squash squash-merge force force-push branch ask
    write add edit modify change touch delete remove create keep put prefer follow check test lint
    format install import name update read include mention sign prefix document make skip mock
    deploy open work call avoid respond reply answer explain review verify start stage bump pin
    leave hardcode hard-code log wrap indent place build regenerate rebuild disable bypass pass
    store annotate declare inject unwrap catch await cast define quote escape sanitize suppress
    swallow refactor rewrite release publish tag upgrade vendor target assume guess tell confirm
    compile validate reformat comment print spell stub reset drop migrate generate"""
)
# These say as readily what a program should do: "never call the webhook twice".
_OF_PROGRAMS_TOO = vocabulary(
    """add call change check create drop include keep leave make open pass place put remove reset
    start update generate"""
)
# What a program does for its users, unless the sentence speaks of code.
_OF_PROGRAMS = vocabulary(
    """show display render hide return send redirect retry charge sort round cache notify refresh
    save load allow reject accept require default highlight"""
)
# Nobody means "always" do these without saying so in earnest.
_RECKLESS = vocabulary("skip ignore disable bypass swallow suppress hardcode hard-code guess")
# Words that follow "always" or "never" in a remark: past tenses, adjectives and the like.
_NO_VERBS = vocabulary(
    """a an the in on at to with so too again before been was were had got did saw seen heard knew
    thought said told made went came ran found felt meant took gave wrote sent done happy good glad
    nice true false null empty sure better fine worry bother know care understand see remember"""
)
_CRAFT = (
    r"`|\w/|\w\.[a-z]|\b(?:code|codebase|commit|branch|pr|pull request|test|spec|function|method"
    r"|class|module|package|dependenc|constructor|parameter|exception|comment|docstring|docs|api"
    r"|migration|schema|import|export|variable|type|annotation|interface|struct|enum|macro|pointer"
    r"|sql|file|readme|config|version|librar|helper|todo|secret|folder|director|answer|me|ci|main"
    r"|integer|float|controller|changelog|lockfile|linter|lint|script|git|npm|pnpm|pip|indent"
    r"|resource)(?:e?s|y|ies)?\b"
)
_PRODUCT = (
    r"\bthe (?:app|user|button|page|screen|modal|dialog|sidebar|card|form|response|list|table"
    r"|menu|player|bot|model|endpoint|report|dashboard)s?\b|\bnew tab\b"
    r"|^the (?:function|method|script|class|command|api|job|service|tool)\b"
    r"|\b(?:users|customers?|visitors?|admins|players|subscribers?|shoppers?)\b"
    # What passes through a running program.
    r"|\b(?:every|each|all|incoming|outgoing|failed) (?:(?!pull|merge|my|feature)\w+ )?(?:request"
    r"|order|payment|transaction|upload|login|sign-?up|visit|click|webhook|invoice)s?\b"
    r"(?! (?:i|from me|of mine)\b)"
)
# An event in the running program, and not in the agent's work.
_AT_RUN_TIME = (
    r"\b(?:when(?:ever)?|if|once|after) (?:the|an?|it|they|there|no|someone)\b(?! (?:pr|commit"
    r"|task|change|test|build|ci|lint\w*|hook)s?\b)|\bon (?:startup|click|load|login|save|submit)\b"
)
# How a prompt tells a model to answer a program.
_OUTPUT_FORMAT = (
    r"\b(?:use|call) (?:any )?tools\W*$|\b(?:respond|reply|answer|output)\b.*\b(?:json|yaml|xml"
    r"|one word|single word)\b|^never (?:ask\b(?! me (?:to|for|before))|(?:edit|modify) files$)"
    r"|\b(?:system prompt|in character|break character|an ai)\b"
)
_PRACTICE = (
    r"\b(?:we|you|your|be|speak|talk|push\w*|merg\w+|deploy\w*|releas\w+|build\w*|logg\w+|stop"
    r"|database|timestamp|staging|nam(?:e|ing)|tabs|spaces|tool\w*|review\w*|english)s?\b"
)
_WORK_PRODUCTS = (
    r"\b(?:test|commit|commit message|pr|pr title|pull request|branch name|function|method|import"
    r"|docstring|migration|variable|variable name|code comment|dependencie|controller)s$"
)
AGENT_FILE = r"@?(?:agents|claude|gemini)\.md"
NAMED_RULE = (
    r"(?:(?:house|ground|one|new|another|general|golden|standing|hard|my|our|project|team) )?rule:"
    rf"|add (?:this )?(?:\w+ )?to {AGENT_FILE}(?::| -)"
)
_FOR_GOOD = (
    r"\b(?:from now on|from here on(?: out)?|(?:going|moving) forward(?! with)"
    r"|as a (?:general )?rule|for future reference|in (?:all )?future sessions)\b"
    r"|, (?:ever|always)\W*$|^in general,"
    rf"|^(?:(?:remember|convention|(?:note )?for the future):|{NAMED_RULE})"
)
_HERE = (
    r"\b(?:in|for|across) (?:this|the|our|all|every|any)(?: of)?(?: my)? "
    r"(?:repo|repositor(?:y|ie)|project|codebase)s?\b"
)
_LATER = r"\b(?:in|for) (?:the )?future(?=[,:.]|$)|^in (?:the )?future\b|^remember that\b"
LASTING = f"{_FOR_GOOD}|{_HERE}|{_LATER}"
_PASSING = (
    r"\b(?:for now|yet|today|tonight|this time|right now|for the moment|just now|until|above|below"
    r"|this|these|those|that (?:one|file|way|again)|never ?mind|maybe|might|i think"
    r"|i guess|(?:step|phase|option|line|pr|issue) #?\d+|option [a-d])\b|#\d|^[^,]*\bthem\b"
    r"|\b(?:that|there)\W*$|\b(?:for the rest of|this once|in the meantime)\b"
    r"|^(?:\S+ ){0,3}(?:it|the same)\b|^(?:\S+ ){1,2}that\b"
    # A reason for a task, a plan, or an account of what happened.
    r"|, so (?:just )?(?:delete|remove|drop|rename|fix|change|update|add)\b|\bbut first\b"
    r"|\b(?:let's(?! (?:always|never|use))|the plan|still|is being|runs? (?:into|out))\b"
    r"|\band now (?:it|the)\b|\bor (?:is|should|can)\b|, so \w+ (?:the|an?|it)\b"
    r"|\bnever have \w+ed\b|^we \w+ed .* and \w+ed\b"
)
_ORDER = (
    r"(?:(?:(?:if|when(?:ever)?|(?:every|each|any) time) (?:you\b|\w+ing\b)|before|after)"
    r"[^,]{3,60}, (?:please )?)?"
    r"(?:we |(?:you|we) (?:should|must|need to) |(?:make sure|be sure|remember) (?:to|you) "
    r"|don't forget to (?=always)|i want you to )?"
    r"(always(?:, always)?|never(?:,? ever)?|(?:don't|dont|do not) ever|under no circumstances"
    r"|don't|dont|do not|)\b\s*([a-z-]+)"
)
_ROUTINE = r"(?:whenever|(?:every|each|any) time) you (?!are|get|have|can|want|feel)[^,]+,"
_HOLD_OFF = (
    r"\b(?:anything|any (?:\w+ )?(?:files?|code|changes|edits|tools)|changes|just)\b"
    r"|^(?:\S+ ){2,4}code$"
)
_CONVENTION = (
    r"(?:we(?:'ve| have)? (?:now |only |always |never |no longer |don't |do not )?"
    r"(?:use|prefer|(?:moved|switched|migrated)(?: over)? (?:from \S+ )?to)|we(?:'re| are) using"
    r"|we (?:don't|do not|never) allow|i (?:always|never) want|i prefer"
    r"|(?:our|the) (?:\w+ )?(?:convention|policy)(?: here)? is"
    r"|(?:this|the|our) (?:repo|repository|project|codebase|team) (?:now )?uses)"
    r" (?!(?:the|a|an|to|if|not|your|it|that|one (?!\w+ per)|both|about|around|up to)\b)"
    r"(?!un(?:clear|known)|wrong|confusing)\S"
)
_DUTY = r"((?:[\w-]+ ){0,2}[\w-]+s) (?:should|must) (?:always|never) \w"
_CORRECTION = (
    r"(?:use|run|prefer) .{1,50}(?:instead of|, not|rather than) \S|stop \w+ing \S|avoid \w+ \w"
    r"|i'd rather you\b|(?:remember(?! to\b)|next time|before (?:you )?commit\w*)\b"
)
_QUESTION = (
    r"(?:(?:it's|it is) )?(?:still )?(?:an? )?open question\b|tbd:"
    r"|(?:(?:we|i) (?:still )?(?:need to|have to|haven't|have not) decided?"
    r"|we still (?:need|have) to (?:figure|work) out"
    r"|(?:i'm|we're|i am|we are) (?:still )?undecided)"
    r" (?:on |about )?(?:whether|if|how|which|what)\b"
)


def judge(sentence: str) -> Verdict | None:
    if re.match(_QUESTION, sentence):
        return ("question", False) if len(sentence.split()) > 4 else None
    rest = re.sub(LASTING, "", sentence).strip(" ,:.!").removeprefix("please ")
    if rest.endswith("?") or len(sentence.split()) < 3:
        return None
    if re.search(_PASSING, re.sub(r"^this (?=repo|project|codebase)", "", rest)):
        return None
    return _as_convention(sentence, rest) or _as_order(sentence, rest) or _as_rule(sentence, rest)


def says_it_lasts(sentence: str) -> bool:
    return bool(re.search(LASTING, sentence) or re.match(_ROUTINE, sentence))


def is_preference(sentence: str) -> bool:
    """A choice of means, which becomes a habit by being repeated, as the terms of a task do not."""
    choice = (
        r"(?:use|run|prefer) .{1,50}(?:instead of|, not|rather than) \S|stop \w+ing |avoid "
        r"|i(?: prefer|'d rather)\b|(?:don'?t|do not) use |next time\b"
    )
    return bool(re.match(choice, sentence)) and not _describes_a_program(sentence)


def _describes_a_program(sentence: str) -> bool:
    return re.search(f"{_PRODUCT}|{_AT_RUN_TIME}|{_OUTPUT_FORMAT}", sentence) is not None


def is_about_software(sentence: str) -> bool:
    return re.search(_CRAFT, sentence) is not None


def _as_convention(sentence: str, rest: str) -> Verdict | None:
    if not re.match(_CONVENTION, rest):
        return None
    # "We're using" and "I prefer" are as often said of the choice in hand.
    in_hand = rest.startswith(("we're", "we are", "i prefer")) and " now" not in rest
    in_hand = in_hand or (rest.startswith("i ") and not is_about_software(rest))
    settled = not in_hand or re.search(LASTING, sentence) is not None
    return "fact", settled and len(rest.split()) <= MAX_CONVENTION_WORDS


def _as_order(sentence: str, rest: str) -> Verdict | None:
    order = re.match(_ORDER, rest)
    force, verb = order.groups() if order else ("", "")
    is_work = verb in _WAYS_OF_WORKING
    if not is_work and (verb in _NO_VERBS or re.search(r"(?:ed|[^s]s|\w{3}ing|ly)$", verb)):
        return None
    is_feature = _describes_a_program(rest) or (
        verb in _OF_PROGRAMS and not is_about_software(rest)
    )
    if sentence.startswith("remember") and force in ("don't", "dont", "do not"):
        return "pattern", verb == "use"  # Any other is a reminder of the task's bounds.
    if re.search(_FOR_GOOD, sentence) and (is_work or force):
        # "From now on, use pnpm when there is a choice" is no feature for having a condition.
        is_habit = is_work and verb not in _OF_PROGRAMS_TOO and not re.search(_PRODUCT, rest)
        return "pattern", is_habit or not is_feature
    if force.startswith(("always", "never", "under")) or force.endswith("ever"):
        # "Always show the spinner" says what to build, and "always run the tests" how to work.
        is_habit = (is_work and verb not in _OF_PROGRAMS_TOO) or is_about_software(rest)
        is_habit = is_habit and not (force.startswith("always") and verb in _RECKLESS)
        return "pattern", not is_feature and (is_habit or says_it_lasts(sentence))
    if not is_work:
        return None
    # "In this repo, add a README" is a task, and "in future, add tests" is not.
    is_ruling = force or verb in ("use", "prefer") or re.search(_LATER, sentence)
    if (is_ruling and re.search(LASTING, sentence)) or re.match(_ROUTINE, rest):
        return "pattern", True
    if force and len(rest.split()) > 2 and not re.search(_HOLD_OFF, rest):
        return "pattern", False
    return None


def _as_rule(sentence: str, rest: str) -> Verdict | None:
    """A statement of how things are done, with no order in it."""
    if re.search(_FOR_GOOD, sentence) and (len(rest.split()) > 2 or rest.startswith("be ")):
        if re.match(r"i(?:'m|'ll| am| will)\b", rest):
            return None
        is_of_work = is_about_software(rest) or bool(
            re.search(f"{_PRACTICE}|{AGENT_FILE}", sentence)
        )
        return "pattern", is_of_work and not _describes_a_program(rest)
    if re.match(_HERE, sentence) and re.search(r"\b(?:must|always|never) (?!\w+ed\b)", rest):
        is_complaint = re.search(r"\b(?:fail|crash|break|hang|work|finish|pass)(?:e?s|ed)?\b", rest)
        return None if is_complaint else ("pattern", is_about_software(rest))
    if (duty := re.match(_DUTY, rest)) and is_about_software(duty[1]):
        is_of_work = bool(re.search(_WORK_PRODUCTS, duty[1])) and not _describes_a_program(rest)
        return "pattern", is_of_work and not rest.startswith("the ")
    return ("pattern", False) if re.match(_CORRECTION, sentence) else None
