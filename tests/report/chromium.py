"""Headless Chromium from PATH, with its own background traffic turned off."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

PROGRAM = shutil.which("chromium")
_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=PROGRAM, args=_FLAGS.split())) as browser,
    ):
        yield browser
