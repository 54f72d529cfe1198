"""The ways into a ledger. Each yields a function that times one request, and its server's pid."""

import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context

import httpx
import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from ledger import Ledger
from ledger.errors import LedgerError
from tests.benchmarks.measuring import FailedError, timed

PATIENCE_SECONDS = 120


@contextmanager
def command_line(subject):
    yield (lambda words: subject.run(*words)), None


@contextmanager
def python(subject):
    """In a process of its own, so that the peak memory is that of this ledger alone."""
    with ProcessPoolExecutor(1, get_context("spawn"), os.chdir, [subject.checkout]) as pool:
        call = partial(_call, subject.ledger.home.root)
        yield (
            (lambda request: pool.submit(call, *request).result()),
            pool.submit(os.getpid).result(),
        )


def _call(home, method, arguments, options):
    try:
        return timed(getattr(Ledger(home), method), *arguments, **options)
    except LedgerError as error:
        raise FailedError(error.message) from None


@contextmanager
def mcp(subject):
    program, *arguments = command = subject.command("mcp")
    server = StdioServerParameters(command=program, args=arguments, cwd=subject.checkout)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def call(tool, arguments):
            if (result := portal.call(client.call_tool, tool, arguments)).is_error:
                raise FailedError(result.content[0].text)

        children = psutil.Process().children()
        [pid] = [child.pid for child in children if child.cmdline()[-len(command) :] == command]
        yield (lambda request: timed(call, *request)), pid


@contextmanager
def web(subject):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(subject.command("ui", "--no-open"), cwd=subject.checkout, **pipes) as ui:
        try:
            address, _, token = ui.stdout.readline().strip().partition("#token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=address,
                headers=headers,
                timeout=PATIENCE_SECONDS,
                trust_env=False,
                limits=httpx.Limits(keepalive_expiry=1),  # Well before the server hangs up.
            ) as client:

                def call(name, body):
                    if (response := client.post(f"api/{name}", json=body)).is_error:
                        raise FailedError(response.text)

                call("overview", {})
                yield (lambda request: timed(call, *request)), ui.pid
        finally:
            ui.terminate()


INTERFACES = {"python": python, "cli": command_line, "mcp": mcp, "web": web}
