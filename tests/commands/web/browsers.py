"""Chromium through Playwright and Firefox through Selenium, behind the few calls that both need."""

import os
import shutil
import time
from contextlib import contextmanager
from importlib.util import find_spec
from unittest.mock import patch

import pytest

from tests.commands.web.serving import PATIENCE_S

BROWSERS = ["chromium", "firefox"]
_CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
_FIREFOX_SETTINGS = {"network.dns.disabled": True, "fission.autostart": False}


def require(name):
    if name == "firefox":
        is_there = os.environ.get("LEDGER_TEST_GECKODRIVER")
    else:
        is_installed = shutil.which("chromium") and find_spec("playwright")
        is_there = os.environ.get("LEDGER_TEST_BROWSER") or is_installed
    if not is_there:
        pytest.skip(f"needs {name}: see .ci/browser", allow_module_level=True)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_FLAGS)


class Window:
    """`press` takes keys one after another, with no pause. `run` evaluates an expression."""

    def __init__(self, open, press, run):
        self.open, self.press, self.run = open, press, run

    def wait(self, expression):
        deadline, pause_s = time.monotonic() + PATIENCE_S, 0.02
        while not (value := self.run(expression)):
            assert time.monotonic() < deadline, (expression, self.run("document.body.innerText"))
            time.sleep(pause_s := min(2 * pause_s, 0.5))
        return value


@contextmanager
def window(name):
    require(name)
    start = {"chromium": _chromium_window, "firefox": _firefox_window}[name]
    with patch.dict(os.environ, no_proxy="localhost,127.0.0.1"), start() as opened:
        yield opened


@contextmanager
def _chromium_window():
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        yield Window(page.goto, lambda *keys: [*map(page.keyboard.press, keys)], page.evaluate)


@contextmanager
def _firefox_window():
    from selenium import webdriver
    from selenium.webdriver import ActionChains, FirefoxOptions, FirefoxService, Keys

    options = FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.add_argument("-headless")
    for setting in _FIREFOX_SETTINGS.items():
        options.set_preference(*setting)
    names = {"Tab": Keys.TAB, "Enter": Keys.RETURN, "Home": Keys.HOME}
    service = FirefoxService(os.environ["LEDGER_TEST_GECKODRIVER"])
    with webdriver.Firefox(options, service) as driver:

        def press(*keys):
            chain = ActionChains(driver, duration=0)
            for key in keys:
                if key == "Shift+Tab":
                    chain.key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT)
                else:
                    chain.send_keys(names.get(key, key))
            chain.perform()

        driver.set_script_timeout(PATIENCE_S)
        yield Window(driver.get, press, lambda code: driver.execute_script(f"return {code}"))
