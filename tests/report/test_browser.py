"""The page in a real browser."""

import pytest

from tests.report.chromium import PROGRAM, chromium
from tests.report.documents import KINDS, MARKUP
from tracerisk.report.html import render

pytestmark = pytest.mark.skipif(PROGRAM is None, reason="chromium is not on PATH")

# The charts' labels that are small, run off the screen or touch another.
_ILLEGIBLE = """() => {
    const labels = [...document.querySelectorAll("svg text")].map(e => [e, e.getBoundingClientRect()]);
    const touch = (a, b) =>
        a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return labels
        .filter(([label, box]) => box.height < 12 || box.left < 0 || box.right > innerWidth
            || labels.some(([other, its]) => other !== label && touch(box, its)))
        .map(([label]) => label.textContent);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def visit(page, document, folder):
    path = folder / "report.html"
    path.write_text(render(document), encoding="utf-8")
    page.goto(path.as_uri())


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_stands_alone_and_fits_a_phone_and_a_desk(page, tmp_path, kind):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    visit(page, KINDS[kind](), tmp_path)
    page.evaluate("document.querySelectorAll('details').forEach(table => table.open = true)")
    for width in 375, 1280:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(_ILLEGIBLE) == []
    assert page.locator("svg:not([aria-label]):not([aria-hidden])").count() == 0
    assert (requests, complaints) == ([page.url], [])


def test_names_with_markup_show_as_text(page, tmp_path):
    visit(page, KINDS["markup"](), tmp_path)
    assert MARKUP in page.title()
    for part in "header", "h1", "#finding li", "#untested", "#repeat .input":
        assert MARKUP in page.locator(part).first.inner_text()
    assert page.locator("img, script").count() == 0


def test_the_page_forbids_itself_any_request(page, tmp_path):
    (tmp_path / "style.css").write_text("body { color: red }")
    visit(page, KINDS["protection"](), tmp_path)
    refused = page.evaluate("""() => new Promise(resolve => {
        const link = Object.assign(document.createElement("link"), {rel: "stylesheet", href: "style.css"});
        link.onload = () => resolve(false);
        link.onerror = () => resolve(true);
        document.head.append(link);
    })""")
    assert refused
