"""English stems, and the words that say little. Hooks use this, so it stays light."""

import re
from functools import lru_cache

from ledger.text.stemmers import stemmer

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by
    can could d did didn do does doesn doing don during each for from had has have having he her
    here hers him his how i if in into is isn it its just kind kinds likely ll m many me might more
    most much my no nor not of on once only or other our ours own re s same she should so some such
    t than that the their theirs them then there these they this those through to too us ve very
    was wasn we were what when where which while who whom whose why will with would you your yours
"""
_FILLER = """
    above against already always anything aren't avoid back below best better between can't cannot
    didn't doesn't don't done down e.g either else etc even ever every everything few first further
    i'd i'll i'm i've i.e instead isn't it's last let let's like may maybe must never new next none
    nothing now off ok okay old one onto out over per please prefer rather really shall shouldn't
    since something still sure thanks that's there's two under unless until up via we'll we're
    what's whenever whether within without won't yes yet you're
"""
_EVERYDAY = """
    add agent branch bug build call case change check code command commit create current different
    error fail file find fix folder function get give go good help implement issue keep know latest
    line look main make name need note number pass problem project put read remove repo review right
    run see set show start take tell test thing think time try update use user want way work write
"""
_IRREGULAR = """
    become became,begin began begun,break broke broken,bring brought,build built,buy bought,
    catch caught,child children,choose chose chosen,come came,draw drew drawn,drink drank,
    drive drove driven,eat ate eaten,fall fell fallen,feel felt,fight fought,find found,
    fly flew flown,forget forgot forgotten,freeze froze frozen,get got gotten,give gave given,
    go goes went gone,grow grew grown,hang hung,hear heard,hide hid hidden,hold held,keep kept,
    know knew known,lead led,leave left,lose lost,make made,man men,mean meant,meet met,pay paid,
    person people,ride rode ridden,run ran,say said,see saw seen,seek sought,sell sold,send sent,
    shoot shot,sing sang sung,sit sat,sleep slept,speak spoke spoken,spend spent,stand stood,
    steal stole stolen,swim swam,take took taken,teach taught,tell told,think thought,
    throw threw thrown,understand understood,wear wore worn,win won,woman women,write wrote written
"""
_MONTHS = "january february march april may june july august september october november december"
_TIME_WORDS = """
    yesterday today tonight tomorrow ago last next recently week weekend month year
    monday tuesday wednesday thursday friday saturday sunday
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
"""Grammar, which a search can do without."""
FILLER = STOP_WORDS | frozenset(_FILLER.split())
"""Also words such as `never` and `first`, which may matter but never name a subject."""
FORMS = {form: forms for forms in map(str.split, _IRREGULAR.split(",")) for form in forms}
"""The forms of a word that a stemmer cannot connect."""
MONTHS = _MONTHS.split()
TIME_WORDS = _TIME_WORDS.split()
FIRST_PERSON = ("i", "my", "we", "our")

stem = stemmer("english")
"""Snowball's stem of a word in lower case, as in the search index."""
EVERYDAY_STEMS = frozenset(map(stem, _EVERYDAY.split()))
"""All work on code has these, whatever it is about."""


@lru_cache(maxsize=2**15)
def base_form(word: str) -> str:
    """The same for `commit`, `commits` and `committing`. Unlike `stem`, it keeps `migration` apart
    from `migrate`. Logs hold the subjects of facts in this spelling, so it must not change."""
    root = re.sub(r"(?<=..)(?:ing|ed|ies|(?<!s)s)$", "", word)
    return re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=..)[ey]$", "", root))
