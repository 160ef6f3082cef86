"""Chromium for looking at reports. It opens local files only, and can resolve no name."""

import contextlib
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-lcd-text",  # whose coloured fringes do not belong in a picture
    "--disable-3d-apis",  # a report must not need WebGL
]


@dataclass
class Tab:
    page: Page
    problems: list[str] = field(default_factory=list)  # errors, warnings, dialogs, and requests for anything else


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        with playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as browser:
            yield browser


def opened(browser, file, width=1280, height=900, **options):
    page = browser.new_page(viewport={"width": width, "height": height}, offline=True, **options)
    tab, address = Tab(page), Path(file).absolute().as_uri()
    page.set_default_timeout(120_000)
    page.on("console", lambda message: message.type in ("error", "warning") and tab.problems.append(message.text))
    page.on("pageerror", lambda error: tab.problems.append(str(error)))
    page.on("dialog", lambda dialog: (tab.problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url != address and tab.problems.append(request.url))
    page.goto(address)
    return tab


def rows(page, table):
    return page.eval_on_selector_all(f"#{table} tbody tr", "all => all.map(r => [...r.cells].map(c => c.textContent))")


def column(page, table, title):
    place = page.locator(f"#{table} th").all_text_contents().index(title)
    return [row[place] for row in rows(page, table)]
