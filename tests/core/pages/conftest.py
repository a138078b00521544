import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import ODD
from tests.handmade import program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # The pages are files or on the loopback address, so the browser has no name to look up.
        args = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=args)


@pytest.fixture
def visit(browser):
    """Opens a file or a link. The test fails if the page raises an error, or asks for anything that is not there."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("requestfailed", lambda request: request.failure == "net::ERR_ABORTED" or faults.append(request.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))

    def go(where):
        page.goto(where if str(where).startswith("http:") else Path(where).as_uri())
        return page

    go.faults = faults
    yield go
    page.close()
    assert faults == []


@pytest.fixture
def review():
    """Starts `odd review`, and gives its `link` and a `stop` that ends it and returns the exit code."""
    with ExitStack() as stack:

        def start(results):
            command = [ODD, "review", str(results), "--no-browser"]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)

            def stop():
                process.send_signal(signal.SIGTERM)
                return process.wait()

            return SimpleNamespace(link=process.stdout.readline().strip(), stop=stop)

        yield start
