"""HTML as Markdown, without what surrounds the article."""

import re
import warnings
from typing import Any

from bs4 import BeautifulSoup, Comment, Tag

from deskhand.text.markup.content import DocContent, is_label
from deskhand.text.markup.markdown_writer import to_markdown
from deskhand.text.markup.panels import Panels, is_restricted
from deskhand.text.markup.tags import is_hidden

MAX_DEPTH = 200

_NEVER_TEXT = (
    *("script", "style", "noscript", "template", "svg", "iframe", "select", "head"),
    *("video", "audio", "object", "canvas"),
)
_NAVIGATION_ROLES = ("navigation", "banner", "contentinfo", "search", "dialog")
_NAVIGATION_NAME = re.compile(
    r"(?:(?:site|main|top|side|page|article)[-_]?)?(?:nav|navbar|navigation|menu|sidebar|toc|footer"
    r"|breadcrumbs?|pagination|votes|comments|related-articles|share-buttons|skip-link)"
    r"|cookie[-_]?(?:banner|consent|notice|bar)|site[-_]header"
)
_IGNORED_META_NAMES = ("description", "keywords", "viewport", "generator", "author")


def html_page(html: str, title: str = "") -> DocContent:
    """`title` is for a page without one."""
    soup = _parse(html)
    metadata = _metadata(soup)
    margins = [str(comment) for comment in soup.find_all(string=_is_about_the_page)]
    dropped = _drop_clutter(soup, margins, in_article=False)
    content = _content(soup)
    if content is not soup:
        content.extract()
        if surroundings := soup.get_text("\n", strip=True):
            dropped.add("surroundings")
            margins.extend(surroundings.split("\n"))
    if content.find("h1") and "title" in metadata:
        margins.append(metadata.pop("title"))
    text = to_markdown(content, metadata.get("title") or title)
    return DocContent(text, metadata, tuple(sorted(dropped)), tuple(margins))


def html_fragment(html: str, title: str) -> DocContent:
    """For HTML that is all article, as that made from Markdown is."""
    soup = _parse(f"<body>{html}")
    margins = [str(comment) for comment in soup.find_all(string=_is_about_the_page)]
    dropped = _drop_clutter(soup, margins, in_article=True)
    return DocContent(to_markdown(soup, title), {}, tuple(sorted(dropped)), tuple(margins))


def _parse(html: str) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore"):
        soup = BeautifulSoup(html, "lxml")
    level: list[Tag] = [soup]
    for _ in range(MAX_DEPTH):
        level = [child for tag in level for child in tag.children if isinstance(child, Tag)]
    if level:
        raise ValueError("its tags are nested too deeply; close them")
    return soup


def _is_about_the_page(text: object) -> bool:
    return isinstance(text, Comment) and (is_label(text) or not text.find_parent("body"))


def _metadata(soup: BeautifulSoup) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for tag in soup.find_all("meta", attrs={"name": True, "content": True}):
        name = str(tag["name"]).lower().rpartition(":")[2]
        if name in metadata:
            metadata[name] += f", {tag['content']}"
        elif name not in _IGNORED_META_NAMES:
            metadata[name] = str(tag["content"])
    if soup.title:
        metadata.setdefault("title", soup.title.get_text(" ", strip=True))
    if soup.html and soup.html.get("lang"):
        metadata.setdefault("lang", soup.html["lang"])
    if canonical := soup.find("link", rel="canonical", href=True):
        metadata.setdefault("url", canonical["href"])
    return metadata


def _drop_clutter(soup: BeautifulSoup, margins: list[str], in_article: bool) -> set[str]:
    for element in soup.find_all(_NEVER_TEXT):
        _erase(element)
    panels = Panels(soup)
    dropped = set()
    stack: list[tuple[Tag, bool]] = [(soup, in_article)]
    while stack:
        element, in_article = stack.pop()
        kind = _clutter(element, in_article, panels)
        if kind is None:
            in_article = in_article or element.name in ("main", "article", "section")
            stack.extend((tag, in_article) for tag in element.children if isinstance(tag, Tag))
            continue
        if text := element.get_text("\n", strip=True):
            dropped.add(kind)
            if kind == "navigation":
                margins.extend(text.split("\n"))
        _erase(element)
    for element in panels.label(soup):
        _erase(element)
    return dropped


def _erase(element: Tag) -> None:
    """Taking it out would search its siblings, which is quadratic on a long page."""
    element.clear()
    element.name, element.attrs = "span", {}


def _clutter(element: Tag, in_article: bool, panels: Panels) -> str | None:
    names = [str(name).lower() for name in element.get_attribute_list("class") if name]
    if is_restricted(element) or panels.is_restricted(element):
        return "parts marked as restricted"
    if is_hidden(element.attrs) and not panels.can_open(element):
        return "hidden text"
    if panels.holds_tabs(element):
        return None
    if {"headerlink", "hash-link"} & set(names):
        return "navigation"
    if element.name == "nav" or element.get("role") in _NAVIGATION_ROLES:
        return "navigation"
    if element.name in ("footer", "aside", "header") and not in_article:
        return None if element.name == "header" and element.find("h1") else "navigation"
    names.append(str(element.get("id") or "").lower())
    is_box = element.name in ("div", "ul", "ol", "a", "aside", "footer")
    if is_box and any(map(_NAVIGATION_NAME.fullmatch, names)) and not element.find("h1"):
        return "navigation"
    return None


def _content(soup: BeautifulSoup) -> Tag:
    main = soup.find("main") or soup.find(role="main")
    if main is None and len(articles := soup.find_all("article", limit=2)) == 1:
        main = articles[0]
    if main is None:
        return soup
    if (heading := soup.find("h1")) and not main.find("h1"):
        main.insert(0, heading.extract())
    return main
