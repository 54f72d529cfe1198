"""A real server on loopback, in a thread."""

import threading
from contextlib import contextmanager

import httpx

from ledger.commands.web.server import WebServer
from ledger.memory.facts.words import subject_of
from ledger.schemas.facts import FactStated

PATIENCE_S = 120


@contextmanager
def serving(ledger):
    site = WebServer(ledger)
    thread = threading.Thread(target=site.serve)
    thread.start()
    try:
        yield site
    finally:
        site.stop()
        thread.join()


def drafts(ledger, texts):
    ledger.log.append([FactStated(subject_of(text), text, "fact", "agent") for text in texts])


def client_of(site):
    return httpx.Client(
        base_url=f"http://127.0.0.1:{site.port}",
        headers={"Authorization": f"Bearer {site.keys.token}"},
        timeout=PATIENCE_S,
        trust_env=False,
    )
