"""Headless Chromium, and the commands that serve pages to it."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest

DEADLINE = 60
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not installed, so the pages can't be tested")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * DEADLINE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


@contextlib.contextmanager
def open_page(browser, address, width=1280, height=720):
    """Fails at the end if a script raised, or the page asked any other server for anything."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(1000 * DEADLINE)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda one: one.url.startswith(address) or faults.append(one.url))
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
    assert faults == []


@contextlib.contextmanager
def served(*words, port=0):
    """A `surg-assist` command that serves a page: its process, and the address that it prints."""
    command = [sys.executable, "-m", "surg_assist.cli.main", *map(str, words), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def request(address, method="GET", body=None, **headers):
    """The status and the body, parsed if it is JSON."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(address, data, headers, method=method))
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        content = response.read()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(content) if is_json else content


def until(condition):
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
