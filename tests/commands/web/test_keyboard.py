"""Every page of the example, in each browser, with no mouse."""

import json

import pytest

from ledger.example import reviewed_example_ledger
from tests.commands.web.browsers import BROWSERS, window
from tests.commands.web.serving import serving

MAX_TABS = 100
FOCUSED = "(document.activeElement.ariaLabel ?? document.activeElement.textContent)"
IS_IDLE = "document.querySelector('body:not(.deciding) main')?.ariaBusy === 'false'"


class Typist:
    def __init__(self, page):
        self.page = page

    def sees(self, text, where="main"):
        shown = f"document.querySelector({json.dumps(where)})?.textContent"
        self.page.wait(f"{IS_IDLE} && {shown}?.includes({json.dumps(text)})")

    def tabs_to(self, name, *, back=False):
        for _ in range(MAX_TABS):
            self.page.press("Shift+Tab" if back else "Tab")
            if self.page.run(
                f"document.activeElement.id !== 'page' && {FOCUSED}.startsWith({json.dumps(name)})"
            ):
                return
        pytest.fail(f"Tab does not reach {name!r}.")

    def follows(self, name, then, where="main", *, back=False):
        self.tabs_to(name, back=back)
        self.page.press("Enter")
        self.sees(then, where)


@pytest.mark.parametrize("browser", BROWSERS)
def test_every_page_of_the_example_works_by_keyboard_alone(browser):
    with window(browser) as page, reviewed_example_ledger() as ledger, serving(ledger) as site:
        user = Typist(page)
        page.open(site.address)
        user.sees("Store money as integer cents")
        user.follows("Handbook", "Handbook of shop")
        user.follows("Staleness", "rates.py was removed")
        user.follows("Skills", "Add a payment", back=True)
        user.follows("Findings", "_legacy_coupon")
        user.follows("Unused function _legacy_coupon", "Lineage")
        user.follows("Decide", "Dismiss")
        page.press("r")
        user.sees("Dismissed Unused function", "#toast")
        user.sees("rejected", ".case")

        user.follows("Review", "Why it is stale", back=True)
        [stale] = ledger.project("staleness", status="stale").data
        user.sees(f"was removedcommit {stale.commit[:8]}", ".case")

        user.follows("Memory", "Store money", back=True)
        user.tabs_to("Point in time")
        page.press("Home")
        user.sees("Nothing here at this point")
        user.follows("Files", "load_cart", back=True)
        user.follows("lines 5", "SELECT lines", ".stretch.focus")
        user.follows("Customers found their carts empty", "SELECT lines", ".focus .diff")
        user.sees("landed", ".outcome")
        user.follows("durable-carts", "Work on durable-carts", back=True)
        user.follows("Sessions", "reverted", ".sessions", back=True)
        user.follows("Runs", "Compare runs")
        user.sees("What the user wanted", ".pairs .prose h2")
        user.follows("Charts", "Knowledge")
        user.tabs_to("Messages by day")
        page.press("Home")
        user.sees("2 prompts", ".frame:focus + .readout")
        page.press(*"/failover")
        user.sees("failover", ".hits mark")
