"""Draw the README's picture from the demo's report: ``python -m docs.make_picture``. It needs Chromium."""

import tempfile
from pathlib import Path

from tests.report.chromium import chromium
from tracerisk.api.demo import demo

PICTURE = Path(__file__).parent / "figures" / "report.png"

# The finding beside the first charts.
_EXCERPT = """
main { display: grid; grid-template-columns: 1fr 1fr; gap: 0 4rem; max-width: none; padding: 2.5rem; }
main > section:not(#finding, #charts), #charts h2, #charts > :last-child { display: none; }
.together > p:not(.legend), details, .curve:is(:nth-child(2), :nth-child(3)) { display: none; }
#charts { grid-area: 1 / 2 / 3; margin: -2.25rem 0 0; }
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        demo(out=Path(folder), people=1000, seed=0, threads=None, scheduler=None)
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.goto(Path(folder, "report.html").as_uri())
        page.add_style_tag(content=_EXCERPT)
        page.locator("main").screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
