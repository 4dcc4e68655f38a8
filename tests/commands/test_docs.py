"""The developers' pages name only what exists, and every link in the manual leads somewhere."""

import re

import pytest
from lab import PROJECT

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_each_file_and_function_that_a_page_names_exists(page):
    text = (PROJECT / page).read_text()
    paths = re.findall(r"`(\w+/[\w/.]+\.[a-z]+)`", text)
    assert len(paths) > 20
    assert [
        p for p in paths if not (PROJECT / p).exists() and not (PROJECT / "src" / p).exists()
    ] == []
    sources = [
        *PROJECT.glob("src/**/*.[ch]"),
        *PROJECT.glob("tests/*/*.c"),
        *PROJECT.glob("tests/*/*.py"),
    ]
    words = set(re.findall(r"\w+", " ".join(source.read_text() for source in sources)))
    assert set(re.findall(r"`([A-Za-z]+_\w+|[A-Z][a-z]+[A-Z]\w+)`", text)) - words == set()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_link_leads_to_a_file_and_a_heading():
    links = [
        (page, path, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert len(links) > 100
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page.name, path)
        assert not anchor or anchor in anchors_of(target), (page.name, path, anchor)
