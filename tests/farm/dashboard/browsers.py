"""Real browsers. Any error on a page's console, and any request to another place, fails a test."""

import os
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import Error, expect, sync_playwright

COMMANDS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
expect.set_options(timeout=60_000)


@contextmanager
def opened(name):
    if not (path := os.environ.get(name.upper()) or next(filter(None, map(shutil.which, COMMANDS[name])), None)):
        pytest.skip(f"these tests need {name} on the PATH, or named by {name.upper()}")
    troubles = []
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=path, args=[*QUIET, "--enable-unsafe-swiftshader"])
        else:  # this channel drives a stock Firefox, by WebDriver BiDi
            browser = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        try:
            page = browser.new_page(viewport={"width": 1100, "height": 800})
        except Error as error:
            if "unknown command" in error.message:
                pytest.skip(f"this Playwright needs a newer {name}; install the one in constraints.txt")
            raise
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error.message))
        page.on("dialog", lambda dialog: troubles.append(dialog.message))
        page.on(
            "request",
            lambda asked: re.match(r"http://127\.0\.0\.1:|file:|blob:", asked.url) or troubles.append(asked.url),
        )
        page.troubles = troubles
        yield page
    assert troubles == []


def picture(page):
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def changed(page, before):
    for _ in range(300):
        if (now := picture(page)) != before:
            return now
        page.wait_for_timeout(100)
    raise AssertionError("the canvas has not changed")
