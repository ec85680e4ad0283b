"""The Markdown files' relative links resolve, and the README leads to every page of docs/."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = sorted(
    [*DOCS, *ROOT.glob("*.md"), *ROOT.glob("examples/**/*.md"), *ROOT.glob("tests/**/*.md")]
)


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    anchors = set()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M):
        stem = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchor, repeats = stem, 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{stem}-{repeats}"
        anchors.add(anchor)
    return anchors


def links_of(page):
    """Each relative link's file and anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists()
        or (anchor and target.suffix == ".md" and anchor not in anchors_of(target))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    assert not set(DOCS) - {target for target, _ in links_of(ROOT / "README.md")}
