"""Whether the words around a rule, in lower case, show it to be the user's own, said to the agent.

"Never write tests" reads the same in a blog post, a prompt for a chatbot, a joke and an order. So
doubt is the default. A rule that says of itself that it is to last ("from now on") stands unless
its message is about some other text. A bare one stands only if all around it is understood.
"""

import re
from collections.abc import Sequence

MAX_BARE_MESSAGE_CHARS = 600
"""In a longer message, a bare "always" or "never" is one of the terms of a task."""

MAX_BARE_RULES = 4
"""More of them in a row, with no word to introduce them, are somebody's list of maxims."""

OWN_LIST = (
    r"(?:(?:ok|okay|also|and|so|please|here are|these are|follow|some|a few|a couple of|two|three"
    r"|more|my|our|the|these|house|ground|general|standing|new|project|repo|team|coding|code),? )*"
    r"(?:rules?|conventions?|(?:things to )?remember(?: this| these)?|from now on|going forward)"
    r"(?: (?:for (?:you|the future)|(?:for|in|of) (?:this|the|our) (?:repo|project|codebase)|here"
    r"|to (?:follow|remember)|from now on|going forward))*[:.]$"
)
_TEXT = (
    r"(?:advice|article|blog|post|tip|tweet|thread|e-?mail|message|comment|review|feedback|guide"
    r"|guideline|tutorial|book|chapter|talk|slide|transcript|note|doc|document|readme|policy|list"
    r"|quote|sentence|paragraph|passage|text|snippet|excerpt|line|wording|copy|claim|statement"
    r"|prompt|template|example|sample|error|warning|output|answer|reply|ticket|spec|instruction)s?"
)
_REPORTED = (
    r"(?<!\bi )(?<!\bi've )(?<!\bi just )(?<!\bi already )(?<!\byou )"
    r"\b(?:says|said|saying|wrote|writes|(?:tells?|told|telling) (?:me|us)|claims|claimed|argues"
    r"|insists|recommend(?:s|ed)|suggest(?:s|ed)|advise[sd]|thinks|believes|wants (?:me|us)"
    r"|according to|motto|mantra|used to say)\b"
    r"|\bi (?:just )?(?:read|heard|found|saw|copied|pasted|got|received) (?:this|these|that|some)"
    r"|\b(?:that|this|it)(?:'s| is| was| came| comes) (?:from|what)\b(?! (?:i|we|ci)\b)"
    r"|\b(?:pasted|forwarded|reddit|hacker news|stack ?overflow|chatgpt)\b|^(?:[-\u2013\u2014]{2}"
    r"|[\u2013\u2014]|source:|from:|subject:)"
)
_OPINION = (
    r"\b(?:what do you (?:think|make)|thoughts|your (?:opinion|take|view)|(?:dis)?agree|any good"
    r"|(?:good|bad|terrible|sound) (?:advice|idea)|true or false|pros and cons|fact.?check)\b"
    r"|\b(?:is|was|isn't|are) (?:this|that|these|it) (?:\w+ )?(?:true|right|correct|good|bad|wise"
    r"|sensible|safe|wrong|valid)\b|\bwhy (?:this|that)(?: is|'s)|^(?:right|really|true|why)\?"
    r"|\bwhat (?:does|do) .{1,30} mean\b"
)
_WORK_ON_WORDS = (
    r"\b(?:summari[sz]e|translate|proofread|rephrase|reword|paraphrase|critique|classify|tl;?dr)\b"
    rf"|\b(?:rewrite|shorten|polish|improve|explain|rate|evaluate|(?:put|add|turn|make))"
    rf" (?:this|that|these|the above)(?: {_TEXT}\b| (?:in|into|on|to|as) (?!\w+\.md|memory)|\W*$)"
)
_FOR_ANOTHER = (
    r"\b(?:system (?:prompt|message)|(?:a|the|this|its|our) prompt|chat ?bot|the bot|persona"
    r"|role.?play|pretend|imagine|suppose|hypothetical\w*|act as|sub-?agents?|test (?:data|input)"
    r"|(?:the|an|another|our) (?:\w+ )?(?:llm|assistant|agent|model) (?:should|must|that|to)"
    r"|tell (?:it|them|him|her|the))\b"
)
_IRONY = (
    r"(?:^|\s)/s\b|\b(?:lol|lmao|rofl|haha\w*|jk|kidding|joking|sarcas\w+|yeah,? right|as if|yolo"
    r"|what could (?:possibly )?go wrong|said no one|genius|famous last words|who needs"
    r"|oh,? (?:sure|great|brilliant|wonderful)|why not|who cares|(?:went|worked) so well)\b"
    r"|^(?:yeah,? )?sure, (?:just |always|never)|\.\.\. ?not\b|^not[.!]|;\)"
    r"|[\U0001f602\U0001f643\U0001f644\U0001f921\U0001f923\U0001f609\U0001f60f]"
)
_ONE_TASK = (
    r"\b(?:(?:for|in|during|on) (?:just |only )?(?:this|the current) (?:task|pr|pull request|change"
    r"|session|conversation|chat|run|ticket|branch|experiment|demo|spike|refactor\w*|exercise|one)"
    r"|(?:just|only) (?:for (?:now|today)|this once)|for the rest of|temporar\w+|throwaway)\b"
)
_TAKEN_BACK = r"\b(?:never ?mind|scratch that|(?:ignore|forget|disregard) (?:that|this|what i))\b"
_INTRODUCES_TEXT = (
    rf"\b(?:this|these|following|here(?:'s| is| are)|below)\b(?: [\w'-]+){{0,3}} {_TEXT}\b"
    r"|\b(?:for (?:example|instance)|such as|something like|like this|as follows|as in)\W*$"
    r"|^(?:examples?|for example|for instance)\b|^[\w ]{1,20}\[[\w: ]+\]|^(?:warning|error|hint):"
)
_ACKNOWLEDGEMENT = (
    r"(?:(?:ok(?:ay)?|no|nope|yes|yep|yeah|ugh|hmm+|hey|hi|wait|stop|wrong|good|great|nice|perfect"
    r"|cool|fine|right|thanks?|you|looks?|lgtm|that(?:'s)?|this|it|is|not|works?|worked|catch|job"
    r"|much|better|done|all|now|one|more|thing|also|please|again|almost|close|a|quick|heads|up"
    r"|note|important|reminder|for|the|record|future)\b\W*)+$"
)
_FEEDBACK = (
    r"\b(?:you|u)(?:'ve| have| just)? (?:\w+ed|did|didn't|don't|keep|always|never|forgot|broke|ran"
    r"|made|left|wrote|were|should(?:n't)? have)\b|\b(?:did|didn't|are|told|asked) (?:you|u)\b"
    r"|^i(?:'ve| have)? (?:already |just )?(?:said|noticed|hate|had to|keep|don't (?:like|want))\b"
    r"|^we(?:'re| are)? (?:on|in|have|had|run|deploy)\b|^(?:don't|do not|stop) "
    r"|^why (?:is|are) there |^i (?:like|love) (?:it|that)|\btook (?:forever|ages|too long)\b"
    r"|\b(?:again|broke|broken|failed|failing|fails|wrong|red|mess|conflicts?)\b"
)
_REQUEST = (
    r"(?:(?:ok|okay|now|also|then|next|and|so|please|let's|lets|(?:can|could|would) (?:you|u|we)"
    r"|(?:i|we)(?: want| need| would like|'d like)(?: you)? to|help me),? )*"
    r"(?:/\w|(?:add|build|create|write|implement|make|fix|update|change|refactor|rename|remove|set"
    r"|delete|move|port|convert|migrate|generate|design|draft|review|check|run|commit|push|merge"
    r"|revert|undo|finish|continue|go|look|find|investigate|debug|test|bump|clean|install)\b)"
)
_NEW_TOPIC = r"(?:now|next|then|also|anyway|(?:can|could|would) (?:you|u|we))\b"
_REASON = (
    r"(?:it|they|because|otherwise|instead|except|unless|use|we|our|got it|understood|is that clear"
    r"|that(?:'s| is) (?:why|how)|(?:that|this) (?:way|keeps|avoids|breaks|applies|goes for))\b"
    r"|.*\binstead\W*$|(?:save|remember|note|add|put|write) (?:this|that|it)\b"
)
_REPAIR = r"(?:\w+,? ){0,3}(?:revert|undo|redo|fix (?:it|that)|change (?:it|that) back)\b"
_WORKFLOW = (
    r"\b(?:before|after|when|whenever|without) (?:you\b|each commit|every commit"
    r"|(?:commit|push|merg|ask|open|finish)\w*)|\balways (?:ask|tell|show) me\b"
    r"|\b(?:force.push|amend|squash|rebase|commit messages?|(?:to|on) (?:main|master))\b|^we\b"
)


def is_own_rule(
    rule: str, before: Sequence[str], after: Sequence[str], *, says_it_lasts: bool
) -> bool:
    """`before` and `after` are the message's other sentences, without those that are rules too."""
    others = [*before, *after]
    if any(re.search(_IRONY, sentence) for sentence in (rule, *others)):
        return False
    reframes = "|".join((_REPORTED, _OPINION, _WORK_ON_WORDS, _ONE_TASK))
    if any(re.search(reframes, sentence) for sentence in others) or _is_attributed(rule):
        return False
    if any(re.search(_TAKEN_BACK, sentence) for sentence in after):
        return False
    before = [sentence for sentence in before if not re.match(OWN_LIST, sentence)]
    if any(re.search(f"{_FOR_ANOTHER}|{_INTRODUCES_TEXT}", sentence) for sentence in before):
        return False
    if says_it_lasts:
        return not any(re.search(r"\b(?:this|these|following)\b.*\?$", s) for s in before)
    if any(re.search(_FOR_ANOTHER, sentence) for sentence in after):
        return False
    return all(_leads_to_a_rule(sentence, rule) for sentence in before) and all(
        _follows_a_rule(sentence, rule) for sentence in after
    )


def is_about_other_text(sentence: str) -> bool:
    """Whether it shows the rest of its message to be someone else's words."""
    return bool(re.search("|".join((_REPORTED, _WORK_ON_WORDS, _INTRODUCES_TEXT)), sentence))


def announces_text(previous: str) -> bool:
    """Whether the turn before says that what comes next is some text to work on."""
    return bool(
        re.search(
            r"\b(?:i(?:'ll| will|'m going to| am going to) (?:paste|send|give|share)|next message"
            r"|(?:please|can you|could you|go ahead and) (?:paste|share)"
            r"|what should .{1,40} (?:say|read))\b",
            previous[-300:],
        )
    )


def _is_attributed(rule: str) -> bool:
    """`Always squash, my lead says.` or `Never use mocks (from a talk).`"""
    tail = re.search(r"[,(\u2013\u2014].*| - .*", rule)
    return bool(
        tail and re.search(rf"{_REPORTED}|{_OPINION}|\(from |\bapparently\b|, right\W*$", tail[0])
    )


def _leads_to_a_rule(sentence: str, rule: str) -> bool:
    if re.match(_ACKNOWLEDGEMENT, sentence) or re.match(_REPAIR, sentence):
        return True
    if re.match(_REQUEST, sentence):
        # What follows a request describes the thing asked for, unless it is about how to work.
        return bool(re.search(_WORKFLOW, rule)) and not re.search(rf"\b{_TEXT}\b", sentence)
    return bool(re.search(_FEEDBACK, sentence))


def _follows_a_rule(sentence: str, rule: str) -> bool:
    if any(re.match(kind, sentence) for kind in (_ACKNOWLEDGEMENT, _NEW_TOPIC, _REASON, _REPAIR)):
        return True
    if re.match(_REQUEST, sentence):
        # "Never change the API. Refactor the parser." sets the bounds of that task.
        return not re.search(r"\b(?:never|ever) (?:change|modify|edit|touch|delete|remove)\b", rule)
    return bool(re.search(_FEEDBACK, sentence))
