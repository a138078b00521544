import re

import pytest

from tests.docs.recipes import DOCS

ROOT = DOCS.parent
PAGES = [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]
SOURCES = "odd_core", "transforms", "pipelines", "templates", "benchmarks", "tests"


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def links(page):
    return [link for link in re.findall(r"\]\((.+?)\)", prose(page)) if "://" not in link]


def resolves(link, source):
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    if not (anchor and target.exists()):
        return target.exists()
    titles = re.findall(r"(?m)^#+ (.+)", prose(target))
    return anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_every_page_and_picture_is_linked_to():
    linked = {(page.parent / link.partition("#")[0]).resolve() for page in PAGES for link in links(page)}
    assert set(DOCS.rglob("*.*")) - linked == set()


def test_the_pages_that_code_names_exist():
    files = [path for name in SOURCES for path in (ROOT / name).rglob("*") if "__pycache__" not in path.parts]
    texts = [path.read_text(errors="ignore") for path in files if path.is_file()]
    named = {link for text in texts for link in re.findall(r"docs/[\w/]+\.md(?:#[\w-]+)?", text)}
    assert named
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []
