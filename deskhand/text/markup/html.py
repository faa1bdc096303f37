"""HTML as Markdown, without what surrounds the article."""

import re
import warnings
from typing import Any

from bs4 import BeautifulSoup, Comment, Tag
from markdownify import MarkdownConverter

from deskhand.text.markup.content import DocContent, is_label

_NEVER_TEXT = ("script", "style", "noscript", "template", "svg", "iframe", "select", "head")
_NAVIGATION_ROLES = ("navigation", "banner", "contentinfo", "search", "dialog")
_NAVIGATION_NAME = re.compile(
    r"(?:(?:site|main|top|side|page|article)[-_]?)?(?:nav|navbar|navigation|menu|sidebar|toc|footer"
    r"|breadcrumbs?|pagination|votes|comments|related-articles|share-buttons|skip-link)"
    r"|cookie[-_]?(?:banner|consent|notice|bar)|site[-_]header"
)
_STAFF_NAME = re.compile(r"(?:internal|private|confidential|(?:agents?|staff)-only)(?:-\w+)?")
_INVISIBLE = re.compile(r"display: ?none|visibility: ?hidden", re.IGNORECASE)
_IGNORED_META_NAMES = ("description", "keywords", "viewport", "generator", "author")
_BLANK_LINES = re.compile(r"\n{3,}")


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A picture cannot be quoted, and an inline one is megabytes of base64."""
        return str(el.get("alt") or "")


def html_page(html: str) -> DocContent:
    with warnings.catch_warnings(action="ignore"):
        soup = BeautifulSoup(html, "lxml")
    metadata = _metadata(soup)
    margins = [str(comment) for comment in soup.find_all(string=_is_about_the_page)]
    for element in soup.find_all(_NEVER_TEXT):
        element.extract()
    dropped = _drop_clutter(soup, margins)
    content = _content(soup)
    if content is not soup:
        content.extract()
        if surroundings := soup.get_text("\n", strip=True):
            dropped.add("surroundings")
            margins.extend(surroundings.split("\n"))
    if content.find("h1") and "title" in metadata:
        margins.append(metadata.pop("title"))
    return DocContent(_markdown(content), metadata, tuple(sorted(dropped)), tuple(margins))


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


def _drop_clutter(soup: BeautifulSoup, margins: list[str]) -> set[str]:
    dropped = set()
    stack: list[tuple[Tag, bool]] = [(soup, False)]
    while stack:
        element, in_article = stack.pop()
        kind = _clutter(element, in_article)
        if kind is None:
            in_article = in_article or element.name in ("main", "article", "section")
            stack.extend((tag, in_article) for tag in element.children if isinstance(tag, Tag))
        elif text := element.extract().get_text("\n", strip=True):
            dropped.add(kind)
            if kind == "navigation":
                margins.extend(text.split("\n"))
    return dropped


def _clutter(element: Tag, in_article: bool) -> str | None:
    names = [str(name).lower() for name in element.get_attribute_list("class") if name]
    audience = str(element.get("data-audience") or element.get("data-visibility") or "public")
    # Sphinx and wikis give the class "internal" to links within the site.
    is_for_staff = element.name != "a" and any(map(_STAFF_NAME.fullmatch, names))
    if is_for_staff or audience.lower() != "public":
        return "parts marked as restricted"
    if element.has_attr("hidden") or _INVISIBLE.search(str(element.get("style") or "")):
        return "hidden text"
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


def _markdown(content: Tag) -> str:
    converter = _Converter(
        heading_style="atx",
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
    )
    for cell in content.find_all(("td", "th")):
        for text in cell.find_all(string=re.compile(r"\|")):
            text.replace_with(str(text).replace("|", r"\|"))
    try:
        markdown = converter.convert_soup(content)
    except RecursionError as error:
        raise ValueError("its tags are nested too deeply; close them") from error
    return _BLANK_LINES.sub("\n\n", markdown.replace("\xa0", " ")).strip()
