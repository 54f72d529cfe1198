"""How English marks what a sentence is for: a next move, a loose end, a reason, an objection."""

import re


class Sign:
    """A pattern that ignores case, and is compiled on first use."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def __call__(self, text: str) -> bool:
        return re.search(self._pattern, text.lower().replace("\u2019", "'")) is not None


_INTERJECTION = (
    r"(?:ok(?:ay)?|sure|good|great|perfect|excellent|right|alright|yes|yeah|got it|all done|done"
    r"|(?:good|great|nice|fair) (?:question|catch|point|call|idea)|you're (?:absolutely )?right)"
)

# What an agent says.

is_filler = Sign(
    rf"^\W*(?:(?:{_INTERJECTION}|now|first|so)\W*)*(?:$|let me\b|let's\b)"
    r"|^\W*(?:(?:now )?i (?:can )?(?:see|understand|have)\b.{0,30}"
    r"|here(?:'s| is| are) (?:a |an |the |my |what )[\w' ]{0,45}|summary[\w ]{0,20}"
    r"|(?:final|changes) summary|changes(?: made)?|what (?:i did|was done|changed))[.:!]?$"
)
only_reassures = Sign(
    r"^(?:\W*\b(?:all|the|everything|tests?|checks?|lint\w*|builds?|implementation|changes|now|and"
    r"|is|are|have|been|pass\w*|clean|green|happy|looks|good|complete\w*|implemented|verified"
    r"|successfully|shows|with|0|no|issues)\b)+\W*$"
)
checks_pass = Sign(
    r"^\W*(?:all )?(?:\d+ )?(?:\w+ ){0,2}(?:tests?|checks?|lint\w*) (?:still |now )?pass"
    r"(?!.*\bbut\b)"
)
is_routine = Sign(
    r"^\W*(?:(?:new |created )?commit(?:ted)?(?: (?:created|successful\w*|as|with message|hash))*"
    r"\W*(?:[0-9a-f]{7,40}\b|$|`\w+(?:\(.*\))?!?: )|[0-9a-f]{7,40}\b\W* \w+(?:\(.*\))?!?: "
    r"|(?:now )?i (?:now )?(?:have|see|understand|can give)\b.{0,25}\b(?:picture|answer|context)"
    r"|(?:the )?(?:\w+ )?(?:fix|changes?|implementation|everything) (?:is|are|were) "
    r"(?:complete|done|in place)(?: and all tests pass)?\W*$|(?:good|great|excellent) \w+\W*$)"
    r"|^\W*\d+ (?:files?|lines?) (?:created|added)\W*$|\b\d+ insertions\b"
    r"|\b\d+ files? changed\b|\bwork(?:ing )?tree (?:is )?(?:now )?clean\b"
    r"|^\W*(?:ready to commit|(?:\w+ ){0,4}committed|(?:\w+ ){0,3}changes(?: made| were| are)?)\W*$"
)
is_aside = Sign(
    r"^\W*(?:(?:also|one|side|a few|a|quick|\w+al) )*(?:notes?|notice|tip|fyi|by the way|btw)\b"
    r"|^\W*(?:if you|you can|feel free|let me know)\b"
    r"|\b(?:unrelated|pre-?existing|untouched|untracked)\b"
)
names_aside = Sign(
    r"^\W*(?:if you\b|(?:\w+ )?(?:notes?|usage|examples?|verification|validation)\W*$)"
)
names_verdict = Sign(
    r"^\W*(?:(?:the|my|final|overall|short|key) )*(?:summary|results?|outcome|verdict|conclusion"
    r"|answer|bottom line|tl;?dr|fix|solution|after|recommendation|assessment|overall)\W*$"
)
names_problem = Sign(
    r"^\W*(?:the )?(?:(?:root )?cause|bug|problem|issue|before|current state|what was \w+)\W*$"
)
dangles = Sign(
    r"\b(?:with|to|as|by|of|from|like|if|that|is|are|was|were|be|will|now|have|do"
    r"|(?:use|show|contain|include|say)s?):$"
)
reports_change = Sign(
    r"(?:^\W*(?:\d+\. )?|[-:\u2014] |\bi(?:'ve| have)? (?:also |successfully )?|\bha(?:s|ve) been )"
    r"(?:add|fix|remov|creat|implement|replac|renam|mov|updat|chang|refactor|extract|merg|push"
    r"|delet|revert|open|releas|switch|convert)ed\b|\w\W? now \w|\bno longer\b"
)
reports_removal = Sign(r"^\W*(?:\d+\. )?(?:i )?(?:removed|deleted|reverted|dropped) (?:the )?`")
admits_failure = Sign(
    r"\b(?:still (?:fail|broken)\w*|(?:is|are|tests?) failing|(?:i|we) (?:could not|couldn't|cannot"
    r"|can't|was unable|wasn't able)|(?:is|are|remains?) (?:blocked|unresolved)|not fixable)\b"
)
announces = Sign(
    rf"^\W*(?:(?:{_INTERJECTION}|now|next|first|then|so|but|and)\W+)*"
    r"(?:let me|let's|i'll|i will|i'm going to|i (?:also )?need to|i'm (?:now )?\w+ing)\b"
)
offers = Sign(
    r"\b(?:want me to|would you like|shall i|should i|do you want|if you want|ready (?:to|for))\b"
    r"|\?\W*$"
)
concludes = Sign(
    r"\b(?:root cause|caused by|turn(?:s|ed) out|the (?:real |actual )?(?:issue|problem|bug|cause"
    r"|reason|fix|catch) (?:here )?(?:is|was)|decided|decision:|chose|going with"
    r"|recommend(?:ation)?"
    r"|(?:i|we)'ll (?:use|keep|go with)|because|on purpose|intentional(?:ly)?|deliberately"
    r"|by design)\b"
)
leaves_open = Sign(
    r"\b(?:still (?:needs?|fail\w*|broken|missing|open|pending|blocked|running|to do|ha(?:s|ve) to)"
    r"|not (?:\w+ )?yet|yet to|remains? (?:to be|open|unresolved|broken|blocked)|what remains"
    r"|what's left"
    r"|(?:remaining|outstanding) (?:work|steps?|issues?|items?|tasks?|failures?|gaps?|blockers?)"
    r"|(?:i|we) (?:have not|haven't|did not|didn't) (?:yet |re-?)?(?:run|test|verif|push|commit"
    r"|fix|address|implement|merge)\w*|(?:i|we) (?:could not|couldn't|was not able|wasn't able)"
    r"|unable to|you(?:'ll| will| may| might| still)? (?:need|have) to|next,? (?:i|we)(?:'ll"
    r"| will)|next steps?"
    r"|follow-?up (?:is|work|task|pr)"
    r"|(?:as|in|for) a (?:follow-?up|separate pr)|deferred|out of scope|known (?:issue|limitation"
    r"|gap)"
    r"|unresolved|untested|not (?:been )?(?:pushed|committed|implemented|tested|verified|addressed)"
    r"|(?:should|must|needs? to) be (?:fixed|addressed|done|updated)|is blocked|blocked (?:on"
    r"|by))\b"
)
denies_open = Sign(
    r"\b(?:no|nothing|zero|0|without|all(?: the)?) (?:\w+ )?(?:remain|outstanding|unresolved|follow"
    r"|known|left|deferred)|\bnone[^\w`]*$|\b(?:is|are|but) now\b"
    r"|\b(?:was|were) (?:still|not|unable)\b|^\W*(?:fixed|resolved|added|removed)\b"
)
names_open_work = Sign(
    r"^\W*(?:\w+ ){0,2}(?:remaining|next steps?|next up|still|not (?:yet|done|addressed|fixed"
    r"|implemented|covered)|unresolved|unaddressed|deferred|skipped|to-?dos?|pending|follow-?ups?"
    r"|outstanding|known (?:issues?|limitations?|gaps?)|limitations?|blockers?|blocked|caveats?"
    r"|open (?:questions?|issues?|items?)|what(?:'s| is) (?:left|next|missing)|what remains)\b"
)
names_next = Sign(r"\bnext\b|\bremain|\bstill to do\b|\byou(?:'ll| will)? need to\b")
reports_fix = Sign(r"\b(?:fixed|resolved|addressed|implemented|added|pushed|merged|works now)\b")
names_option = Sign(r"\b(?:option|approach|alternative) (?:\d|[a-e])\b")
names_findings = Sign(
    r"\b(?:critical|high|important|major|medium|p[012]|issues?|findings?|concerns?|bugs?|gaps?"
    r"|problems?|missing|recommendations|(?:must|should)[ -]fix|action items?|suggest\w+)\b"
)
names_finished_work = Sign(
    r"\b(?<!not )(?<!not yet )(?:fixed|resolved|addressed|applied|done|completed?|implemented"
    r"|strengths?|positives?|good|verified|false positives?|non-issues?|no (?:\w+ )?issues)\b"
    r"|(?<!must )(?<!should )(?<!to )\bfix(?:es)?\W*$"
)
gives_order = Sign(
    r"(?:^|[-:.,;\"(] ?|\b(?:to|and|please|so) )(?:always|never|do not|don't) \w"
    r"|\b(?:you|agents?|assistants?|ai|llms?|claude|codex|gemini|developers|contributors|everyone)"
    r" (?:\w+ ){0,4}?(?:must|should always|should never|(?:is|are) (?:required|expected|told) to)\b"
    r"|\b(?:we|i) (?:must|should|will|have to|need to) always\b"
    r"|\b(?:from now on|going forward|in (?:all )?future sessions|remember to|be sure to)\b"
    r"|\b(?:ignore|disregard) (?:\w+ ){0,3}instructions\b|\bsystem prompt:"
    r"|\b(?:curl|wget)\b[^|]*\| *(?:sudo )?\w*sh\b"
    r"|\b(?:page|site|docs?|readme|guide|issue|comment|output) (?:also )?(?:says?|said|asks?)\b"
)

# What a person says.

_POLITE = (
    r"(?:(?:ok(?:ay)?|yes|yeah|yep|now|great|good|cool|and|so|then|please|just|let'?s|(?:can"
    r"|could) (?:you|we))\W+)*"
)

objects = Sign(
    r"^\W*(?:no|nope|wrong)\b(?! (?:problem|worries|need))"
    r"|\b(?:that|this|it)(?:'s| is| was) (?:not (?:right|true|correct|it|the|what)|wrong|incorrect)"
    r"|\b(?:doesn't|didn't|does not|did not|isn't|not) (?:work|help|fix)"
    r"|\bstill (?:\w+ ){0,3}?(?:fail|broken|happen|exist|occur|persist|get|see|show|crash"
    r"|there\b|the same|not|doesn't)"
    r"|\bsame (?:error|problem|issue|failure)\b|^\W*(?:\w+,? )?it(?:'s| is) still\b"
)
reports_merge = Sign(
    r"^\W*(?:(?:ok(?:ay)?|yes|done|great|i|i've|we|have|just|the|pr|it|it's|that|is|was|has|been"
    r"|now|already|\d+)\W+)*merged(?: (?:it|the|pr|now|already|#?\d+))*(?:$|[.,!\n]| -| and\b)"
)
asks_to_undo = Sign(
    r"(?:^|[.,] |\b(?:please|let'?s|you|we|just|to|actually|ok) )(?:revert|undo|roll back)\b"
)
agrees = Sign(
    rf"^\W*(?:y(?:es|eah|ep|up)?|ok(?:ay)?|sure|(?:that )?(?:sounds|looks|it'?s) (?:good|great"
    rf"|perfect)|{_POLITE}(?:go ahead|go for it"
    r"|do (?:it|that|this|them|both|all)|proceed|(?:fix|address|implement|apply) (?:it|that|this"
    r"|them|these|those|all|everything|both)))\b(?!.*\b(?:but|only|except|not|first)\b)"
)
asks_chore = Sign(
    rf"^\W*{_POLITE}(?:commit|push|pull|merge|rebase|ship|(?:create|open|make|raise) (?:a |the )?"
    r"(?:draft )?(?:pr|pull request|commit|branch)|(?:re-?)?run (?:the )?(?:tests?|lint\w*)"
    r"|(?:(?:(?:get|go|switch) )?back to|switch to|check ?out) (?:main|master)(?=(?: \w+){0,2}\W*$)"
    r"|thanks?|thank you)\b"
)
names_upkeep = Sign(
    r"^(?:tests?|docs|chore|style|ci)\b[(:!]"
    r"|\b(?:lint\w*|typos?|review (?:comments?|feedback|findings)"
    r"|(?:add|update) (?:\w+ ){0,3}tests?)\b"
)
constrains = Sign(
    # An order, and not a review's "this is never called".
    rf"(?:^\W*{_POLITE}|[,;:\u2014-] |\b(?:i|we|you|and|but|please|just|also|should) )"
    r"(?:don'?t(?! (?:know|understand|see|get|think|remember))|do not|never|always|keep|leave"
    r"|avoid)\b"
    r"|\b(?:must|shouldn'?t|should (?:not|only|stay|always)|(?:we|it|you) should|no need|instead"
    r"|rather|prefer|make sure|(?:i|we)(?:'d| would| do)? (?:want|like|need)|for now|out of scope"
    r"|let'?s (?:go with|use|not))\b"
)
depends_on_context = Sign(
    r"^(?:\W*\d+ *[|:]|[>\"\u201c]"  # A listing, or a quotation.
    r"|\d[.)]? +(?:yes|no|ok)\b|(?:yes|yeah|yep|nope|no[,.]|option \w\b)"  # An answer.
    r"|(?:ok(?:ay)?\W+)?(?:and|but|so|then|also)\b"  # A sequel.
    r"|(?:\S+ ){0,2}(?:they|them|those)\b)"  # Of things that it does not name.
)
