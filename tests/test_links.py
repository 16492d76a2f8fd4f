"""Every relative link in the README and the manual leads to a file, and to a heading in it."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """The headings' anchors as GitHub makes them, which numbers any that recur."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    slugs = Counter(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{slug}-{i}" if i else slug for slug, count in slugs.items() for i in range(count)}


def links(page):
    """Yield each relative link's file and anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        url = urlsplit(link)
        if not url.scheme:
            yield (page.parent / unquote(url.path or page.name)).resolve(), unquote(url.fragment)


def broken(page):
    return [
        f"{file.name}#{anchor}".rstrip("#")
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# A `b`, c\n```sh\n# note\n```\n[1](#a-b-c) [2](a.md#note) ![3](b.png) `[4](code)` "
        "[5](https://example.org)"
    )
    assert broken(page) == ["a.md#note", "b.png"]


def test_every_link_resolves():
    assert not {str(page.relative_to(ROOT)): found for page in PAGES if (found := broken(page))}


def test_the_contents_list_every_page_and_every_picture_is_shown():
    contents = (ROOT / "docs/README.md").resolve()
    listed = {file for file, _ in links(contents)} | {contents}
    assert not {page.resolve() for page in PAGES[1:]} - listed
    shown = {file for page in PAGES for file, _ in links(page)}
    assert not {image.resolve() for image in ROOT.glob("docs/images/*.*g")} - shown
