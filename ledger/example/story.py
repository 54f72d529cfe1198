"""The invented shop's git history, and the sessions that follow the bundled three."""

from ledger.example.workshop import Workshop

CART = "shop/checkout/cart.py"
CARD = "shop/payments/card.py"
TAX = "shop/checkout/tax.py"
RATES = "shop/shipping/rates.py"

_FIRST_FILES = {
    "Makefile": "test:\n\tpytest\nformat:\n\truff format\nlint:\n\truff check\n",
    "pyproject.toml": '[project]\nname = "shop"\n',
    "manage.py": "from shop.checkout import cart\n\nprint(cart.total(cart.load_cart(1), 0))\n",
    "README.md": f"# Shop\n\nShipping rates are in `{RATES}`.\n",
    RATES: "FLAT_RATE_CENTS = 490\n",
    CART: (
        "from shop import cache, db\n\n\n"
        "def load_cart(cart_id):\n    return cache.get(cart_id)\n\n\n"
        "def total(lines, discount_percent):\n"
        "    cents = sum(line.price_cents for line in lines)\n"
        "    return round(cents * (100 - discount_percent) / 100)\n\n\n"
        "def _legacy_coupon(code):\n    return code.upper()\n"
    ),
}
_PAYMENTS = ("card", "cash", "cheque", "credit", "invoice", "points", "token", "voucher", "wallet")


def tell(shop: Workshop) -> None:
    shop.commit_by_hand("Start the shop", _FIRST_FILES)
    for name in _PAYMENTS:
        method = f"class {name.title()}Payment(Payment):\n    def charge(self, order):\n"
        additions = {
            f"shop/payments/{name}.py": f"{method}        return gateway.{name}(order)\n",
            "shop/payments/registry.py": f'register("{name}")\n',
            "docs/payments.md": f"- {name.title()}\n",
        }
        shop.commit_by_hand(f"Add {name} payment", additions)
        shop.commit_by_hand("Note what is new", {"NEWS": f"Customers can pay by {name}.\n"})
    for session in (_carts, _retry, _double_charge, _tax):
        session(shop)
    shop.merge()


def _carts(shop: Workshop) -> None:
    shop.open_session("2026-03-11", "durable-carts")
    shop.user("Customers found their carts empty after last night's failover. Make carts survive.")
    shop.edit(
        CART,
        "    return cache.get(cart_id)\n",
        '    row = db.one("SELECT lines FROM carts WHERE id = %s", cart_id)\n'
        "    return row.lines if row else []\n",
    )
    shop.test("52 passed in 2.61s")
    shop.commit("Keep carts in Postgres")
    shop.agent(
        f"Carts in `{CART}` are kept in Postgres instead of Redis, because a Redis failover "
        "silently empties every open cart."
    )


def _retry(shop: Workshop) -> None:
    shop.open_session("2026-03-13", "card-timeouts")
    shop.user("About one card payment in fifty times out at checkout. Can you fix that?")
    shop.edit(
        CARD,
        "        return gateway.card(order)\n",
        "        for attempt in range(3):\n"
        "            if receipt := gateway.card(order, timeout=5):\n"
        "                return receipt\n",
    )
    shop.test("52 passed in 2.58s")
    shop.commit("Retry card charges")
    shop.agent(
        "Slow payments are retried three times instead of failing at once, because "
        "`gateway.card` is idempotent and cannot bill a customer twice."
    )
    shop.user("That didn't work: the bank billed two customers twice after a retry.")
    shop.revert()
    shop.agent(
        "`gateway.card` cannot be retried safely, because the bank can settle an unanswered "
        "request minutes later, which bills the customer twice."
    )


def _double_charge(shop: Workshop) -> None:
    shop.open_session("2026-03-16", "card-timeouts")
    shop.user("Find out why card payments time out, this time without retrying them.")
    shop.edit(
        CARD,
        "        return gateway.card(order)\n",
        "        order.release_stock_lock()\n"
        "        return gateway.card(order, idempotency_key=order.id)\n",
    )
    shop.test("53 passed in 2.70s")
    shop.commit("Release the stock lock before charging")
    shop.agent(
        f"The card timeouts were caused by `charge` in `{CARD}` holding the stock lock, so that "
        "the gateway's callback cannot update the order until the call gives up."
    )


def _tax(shop: Workshop) -> None:
    shop.open_session("2026-03-19", "tax-service")
    shop.user("Get tax and shipping from the tax service, and drop our own shipping rates.")
    shop.edit(TAX, "", "def tax_cents(lines):\n    return service.quote(lines)\n")
    shop.test("FAILED tests/test_tax.py::test_big_order - HTTP 413\n1 failed, 54 passed")
    shop.edit(
        TAX,
        "    return service.quote(lines)\n",
        "    return sum(service.quote(batch) for batch in batched(lines, 200))\n",
    )
    shop.edit(
        CART,
        "    return round(cents * (100 - discount_percent) / 100)\n",
        "    discounted = round(cents * (100 - discount_percent) / 100)\n"
        "    return discounted + tax_cents(lines)\n",
    )
    shop.remove(RATES)
    shop.test("55 passed in 2.74s")
    shop.commit("Ask the tax service for tax and shipping")
    shop.agent(
        f"The tax service cannot take more than 200 lines a request, so `tax_cents` in `{TAX}` "
        "must send an order in batches."
    )
    shop.user("What is left?")
    shop.agent("The next step is to move the tax on refunds to the service as well.")
