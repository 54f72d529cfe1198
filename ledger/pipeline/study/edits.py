"""Checking a reader's edits against the document and the items, and turning them into events."""

import re
from base64 import b32encode
from hashlib import sha256

from msgspec import Struct

from ledger.pipeline.study.batches import Offer
from ledger.pipeline.study.definition import MAX_SECTIONS
from ledger.pipeline.study.submissions import Citation, ClaimEdit
from ledger.projectors.engine.reader import Reading
from ledger.projectors.studies import CORPUS, READ, Study
from ledger.schemas.base import Evidence
from ledger.schemas.studies import ClaimEdited, Op
from ledger.text.formats import one_line

MAX_RETIREMENTS = 10
"""In one batch, so that no single answer can empty the document."""

_NEEDS: dict[Op, tuple[str, ...]] = {
    "add": ("section", "text", "evidence"),
    "confirm": ("claim", "evidence"),
    "revise": ("claim", "text", "evidence"),
    "contradict": ("claim", "reason", "evidence"),
    "retire": ("claim", "reason"),
    "restructure": ("claim",),
}


def edit_key(run: str, position: int) -> str:
    return f"edit:{run}:{position}"


class RefusedEditError(Exception):
    """The edit cannot be made, for the reason given."""


class _Claim(Struct):
    id: str
    text: str
    wording: str
    retired: bool = False
    section: str = ""
    theme: str | None = None


class Editor:
    """The document as one batch's edits leave it, one after another."""

    def __init__(
        self, reading: Reading, study: Study, offer: Offer, edits: list[ClaimEdit]
    ) -> None:
        self._study = study.study
        self._offer = offer
        self._made = self._retired = 0
        rows = reading.execute(
            """SELECT id, text, wording, status = 'retired', section, theme FROM claims
               WHERE study = $study ORDER BY first_batch, id""",
            study=study.study,
        )
        claims = [_Claim(*row) for row in rows]
        self._claims = {claim.id: claim for claim in claims}
        self._by_text = {_plain(claim.text): claim for claim in claims if not claim.retired}
        self._sections = {_plain(s): s for s in (*(c.section for c in claims), *study.sections)}
        self._themes = {_plain(claim.theme): claim.theme for claim in claims if claim.theme}
        items = reading.execute(
            f"""SELECT id, ref, text, list_contains($offered, digest) OR digest IN ({READ})
                FROM ({CORPUS}) WHERE id IN (SELECT unnest($ids::VARCHAR[]))""",
            ids=[_bare(cited.id) for edit in edits for cited in edit.citations()],
            offered=offer.items,
            **study.parameters(),
        )
        self._items = {id: (ref, text, shown) for id, ref, text, shown in items}

    def apply(self, edit: ClaimEdit) -> ClaimEdited:
        for field in _NEEDS[edit.op]:
            value = getattr(edit, field)
            if not (value.strip() if isinstance(value, str) else value):
                raise RefusedEditError(f"it has no `{field}`")
        evidence = list(dict.fromkeys(map(self._evidence, edit.citations())))
        op, text = edit.op, one_line(edit.text or "")
        if op != "add":
            claim = self._target(edit)
        elif claim := self._by_text.get(_plain(text)):
            op = "confirm"  # The reader may not have been shown the claim that it repeats.
        places = op in ("add", "revise", "restructure")
        event = ClaimEdited(
            self._study,
            self._offer.batch,
            claim.id if claim else self._new_id(),
            op,
            text if op in ("add", "revise") else None,
            one_line(edit.reason or "") or None,
            self._section(edit.section) if places else None,
            self._theme(edit.theme) if places else None,
            edit.rank if places else None,
            (*evidence, Evidence(claim.wording)) if claim else tuple(evidence),
            key=edit_key(self._offer.run, self._made),
        )
        self._note(event, claim)
        return event

    def _target(self, edit: ClaimEdit) -> _Claim | None:
        claim = self._claims.get(_bare(edit.claim or ""))
        if claim is None:
            raise RefusedEditError(f"the study has no claim {edit.claim!r}")
        if claim.retired and edit.op != "revise":
            raise RefusedEditError(f"claim {claim.id} is retired; `revise` brings it back")
        if edit.op == "restructure" and not (edit.section or edit.theme or edit.rank):
            raise RefusedEditError("it has no `section`, `theme` or `rank`")
        if edit.op == "retire" and self._retired >= MAX_RETIREMENTS:
            raise RefusedEditError(f"one batch may retire at most {MAX_RETIREMENTS} claims")
        return claim

    def _evidence(self, cited: Citation) -> Evidence:
        if _bare(cited.id) not in self._items:
            raise RefusedEditError(f"its evidence {cited.id!r} is not an item of this study")
        ref, text, shown = self._items[_bare(cited.id)]
        if not shown:
            raise RefusedEditError(f"its evidence {cited.id} has not been shown in any batch yet")
        words = _plain(cited.quote)
        if cited.quote not in text and not (words and words in _plain(text)):
            raise RefusedEditError(f"{cited.id} does not say {one_line(cited.quote, 60)!r}")
        return Evidence(ref, one_line(cited.quote))

    def _section(self, name: str | None) -> str | None:
        if not (name := one_line(name or "")):
            return None
        if _plain(name) not in self._sections and len(self._sections) >= MAX_SECTIONS:
            raise RefusedEditError(f"a document has at most {MAX_SECTIONS} sections")
        return self._sections.setdefault(_plain(name), name)

    def _theme(self, name: str | None) -> str | None:
        name = one_line(name or "")
        return self._themes.setdefault(_plain(name), name) if name else None

    def _new_id(self) -> str:
        digest = sha256(f"{self._offer.run} {self._made}".encode()).digest()
        return b32encode(digest[:5]).decode().lower()

    def _note(self, event: ClaimEdited, claim: _Claim | None) -> None:
        self._made += 1
        self._retired += event.op == "retire"
        if claim and (event.text or event.op == "retire"):
            self._by_text.pop(_plain(claim.text), None)
            claim.retired = event.op == "retire"
        if event.text and event.key:
            worded = _Claim(event.claim, event.text, event.key)
            self._claims[event.claim] = self._by_text[_plain(event.text)] = worded


def _bare(id: str) -> str:
    return id.strip("[] ").lower()


def _plain(text: str) -> str:
    """The same for texts that differ only in case, spacing or the punctuation of prose."""
    return " ".join(re.split(r"[\s_.,;:!?'\"\u2018-\u201d-]+", text.casefold())).strip()
