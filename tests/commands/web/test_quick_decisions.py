"""Keys pressed faster than a slow and failing server answers, in each browser."""

import asyncio
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from ledger import Ledger
from ledger.commands.web.guard import failure
from ledger.commands.web.server import WebServer
from ledger.errors import ConflictError
from ledger.memory.audit.revert import Switch
from ledger.memory.facts.decisions import DecisionResult
from ledger.memory.facts.review import Queue
from tests.commands.web.browsers import BROWSERS, window
from tests.commands.web.serving import drafts, serving

STATUSES = {"a": "active", "r": "rejected", "d": "deprecated"}
MAX_TRIES = 50
FAILING_SHARE = 0.08
SLOW_SHARE = 0.2
SLOW_S = 0.3

ON_SCREEN = "document.querySelector('.case')?.dataset.id"
WATCH_KEYS = f"""(window.pressed = [], addEventListener(
    'keydown', (event) => pressed.push([event.key, {ON_SCREEN}]), true))"""
IS_IDLE = "!document.body.classList.contains('deciding')"


@pytest.fixture
def mishaps(monkeypatch):
    """A request may be late, or fail, both before the server acts on it and after."""
    answer, chance, counts = WebServer._answer, random.Random(1), Counter()

    async def mishap(request, when):
        if chance.random() < SLOW_SHARE:
            await asyncio.sleep(chance.random() * SLOW_S)
        if chance.random() < FAILING_SHARE:
            counts[request.path_params["call"], when] += 1
            return failure(503, "The test dropped this.")
        return None

    async def unreliably(self, request):
        if refusal := await mishap(request, "before"):
            return refusal
        response = await answer(self, request)
        return await mishap(request, "after") or response

    monkeypatch.setattr(WebServer, "_answer", unreliably)
    return counts


class Stored(Ledger):
    """Lists each write as the key that asks for it, and the item that it changed."""

    def __init__(self, cases):
        super().__init__()
        drafts(self, [f"Note n{number}x holds." for number in range(cases)])
        self.writes, self.items = [], {}

    def decide(self, id, key, **options):
        result = self._decide(id, key, **options)
        self.items[result.id] = result.items[0].id
        self.writes.append((key, result.items[0].id))
        return result

    def revert(self, id, **options):
        result = self._revert(id, **options)
        self.writes.append(("u", self.items[id]))
        return result

    def _decide(self, *arguments, **options):
        return super().decide(*arguments, **options)

    def _revert(self, *arguments, **options):
        return super().revert(*arguments, **options)

    def decided(self):
        rows = self.sql("SELECT id, status FROM facts WHERE status <> 'draft'")
        return {row["id"]: row["status"] for row in rows}


class InMemory(Stored):
    """A real queue whose decisions stay in a dict, so that hundreds take no minutes of DuckDB."""

    def __init__(self, cases):
        super().__init__(cases)
        self.cases, self.statuses = {case.id: case for case in super().review().cases}, {}
        self.log.stamp = lambda: str(len(self.writes))

    def sql(self, query, **parameters):
        return []

    def review(self, limit, **filters):
        waiting = [case for id, case in self.cases.items() if id not in self.statuses]
        return Queue(len(waiting), waiting[:limit])

    def case(self, id):
        if status := self.statuses.get(id):
            return replace(self.cases[id], status=status, version=status, concern=None, actions=[])
        return self.cases[id]

    def _decide(self, id, key, version, **options):
        if version != self.case(id).version:
            raise ConflictError("It has changed.")
        self.statuses[id] = STATUSES[key]
        return DecisionResult(f"decision {len(self.writes)}", [self.case(id)])

    def _revert(self, id, **options):
        del self.statuses[self.items[id]]
        return Switch({}, {}, [], id="revert")

    def decided(self):
        return self.statuses


@pytest.mark.parametrize(
    ("browser", "kind", "writes"),
    [*((browser, InMemory, 200) for browser in BROWSERS), ("chromium", Stored, 15)],
)
def test_each_decision_and_undo_lands_on_the_item_on_screen(browser, kind, writes, mishaps):
    chance, standing, again = random.Random(2), [], []
    with window(browser) as page, serving(ledger := kind(writes + 5)) as site:
        page.open(site.address)
        page.wait("localStorage.token && (location.hash = '#/review')")
        page.wait(ON_SCREEN)
        page.run(WATCH_KEYS)
        for _ in range(writes * MAX_TRIES):
            if (done := len(ledger.writes)) >= writes:
                break
            moves = chance.choices("jjk", k=chance.randrange(4))
            keys = again or chance.choices("aardu", k=chance.choice([1, 1, 2]))
            page.press(*moves, *keys)
            pressed = iter(map(tuple, page.wait(f"{IS_IDLE} && pressed.splice(0)")))
            for key, item in ledger.writes[done:]:
                if key == "u":
                    assert any(each == "u" for each, _ in pressed)
                    assert item == standing.pop()[1]
                else:
                    assert (key, item) in pressed
                    standing.append((key, item))
            # An undo that did nothing is tried again, as a person would.
            again = ["u"] if keys[0] == "u" and standing and not ledger.writes[done:] else []
            if ledger.writes[done:]:
                _expect_to_have_moved_on(page, *ledger.writes[-1])
    assert len(ledger.writes) >= writes
    assert ledger.decided() == {item: STATUSES[key] for key, item in standing}
    assert kind is Stored or {"before", "after"} == {w for call, w in mishaps if call == "decide"}


def _expect_to_have_moved_on(page, key, item):
    """Also if the answer was lost: an undo returns to its item, and a decision leaves it."""
    page.wait(f"{IS_IDLE} && {ON_SCREEN} {'===' if key == 'u' else '!=='} '{item}'")
