"""How each kind of change is made in a repository."""

from typing import Literal

from ledger.schemas.base import Count, Event, Evidence, Text, Value


class SkillStep(Value, frozen=True):
    """A `place` is a file, or a pattern in which `*` stands for part of one name.

    The `action` is to add a file there, to change one, or to change them all. `share` is the part
    of the mined commits that did so, or of the later ones for a step that is only taken `lately`.
    """

    place: Text
    action: Literal["add", "change", "change all"]
    share: float
    optional: bool = False
    lately: bool = False


class SkillMined(Event, frozen=True, tag="skill.mined"):
    """A version of a skill. `text` is Markdown: a heading, when to use it, and the steps.

    Its commits are those that show `signal` at `place`. The steps come from `mined_from` of them,
    and `hits` of the `trials` later ones followed the steps.
    """

    skill: Text
    repo: Text
    text: Text
    status: Literal["pattern", "draft"]
    place: Text
    signal: Text
    steps: tuple[SkillStep, ...] = ()
    example: str = ""
    commands: tuple[str, ...] = ()
    mined_from: Count = 0
    hits: Count = 0
    trials: Count = 0
    naming_confidence: float = 0
    value: float = 0
    signals: tuple[str, ...] = ()
    terms_used: tuple[str, ...] = ()
    terms_rejected: tuple[str, ...] = ()
    similar_files: tuple[str, ...] = ()
    false_positives: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()

    def gist(self) -> str:
        name = self.text.partition("\n")[0].lstrip("# ")
        return f"{name}: followed by {self.hits} of {self.trials} later commits"


class Family(Value, frozen=True):
    """Source files of one shape. `traits`, such as `imports click`, are what most of them share.

    The most typical file is first.
    """

    files: tuple[str, ...]
    traits: tuple[str, ...]


class FamiliesFound(Event, frozen=True, tag="families.found"):
    """All of a repo's families, in the place of those found before."""

    repo: Text
    families: tuple[Family, ...] = ()

    def gist(self) -> str:
        return f"{self.repo}: {len(self.families)} families of files"
