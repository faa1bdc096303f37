"""Pairs the tabs and accordions of an HTML page with the panels that they open."""

from collections import deque
from collections.abc import Container, Iterator

from bs4 import Tag

from deskhand.text.markup.tags import is_for_staff, is_hidden

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TARGETS = ("aria-controls", "data-bs-target", "data-target")
_TOGGLES = ("data-toggle", "data-bs-toggle", "aria-expanded")
# Bootstrap, MkDocs and Sphinx make tabs without ARIA's roles.
_PANEL_CLASSES = {"tab-pane", "tabbed-block", "sd-tab-content"}
_TAB_LIST_CLASSES = {"nav-tabs", "tabbed-labels"}
_MAX_LABEL_LENGTH = 300


class Panels:
    def __init__(self, page: Tag) -> None:
        elements = page.find_all(True)
        self._pairs = _pairs(elements)
        self._panels = {id(panel) for _, panel in self._pairs}
        self._restricted = {
            id(panel)
            for control, panel in self._pairs
            if any(map(is_restricted, (control, *control.parents)))
        }
        self._tab_lists = {
            id(holder)
            for control, _ in self._pairs
            if _is_tab(control)
            for holder in control.find_parents(limit=3)
            if holder.get("role") == "tablist" or holder.name in ("ul", "nav")
        }

    def can_open(self, element: Tag) -> bool:
        return id(element) in self._panels or element.get("hidden") == "until-found"

    def is_restricted(self, element: Tag) -> bool:
        """A panel is for staff if its control is."""
        return id(element) in self._restricted

    def holds_tabs(self, element: Tag) -> bool:
        return id(element) in self._tab_lists

    def label(self, page: Tag) -> list[Tag]:
        """Gives each panel its `data-label`, and returns what is left to erase.

        Clutter must be gone by now, so that no hidden words become a label.
        """
        present = {id(element) for element in page.find_all(True)}
        used = []
        for control, panel in self._pairs:
            heading = None if _is_tab(control) else _heading_of(control)
            label = _words(heading or control) if id(control) in present else ""
            if not label:
                if is_hidden(panel.attrs):
                    used.append(panel)
            elif heading is None or heading.name != "h1":
                _make_panel(panel, label, heading.name[1] if heading else "")
                used.append(heading or control)
        for details in page.find_all(("details", "x-panel")):
            summary = next(iter(details.find_all(True, recursive=False, limit=1)), None)
            if summary and summary.name == "summary" and not details.get("data-label"):
                _make_panel(details, _words(summary))
                used.append(summary)
        return used


def is_restricted(element: Tag) -> bool:
    attributes = {
        key: " ".join(value) if isinstance(value, list) else value
        for key, value in element.attrs.items()
    }
    return bool(attributes) and is_for_staff(element.name, attributes)


def _pairs(elements: list[Tag]) -> list[tuple[Tag, Tag]]:
    by_id = {str(each["id"]): each for each in reversed(elements) if each.get("id")}
    controls: dict[int, tuple[Tag, Tag]] = {}
    used: set[int] = set()

    def pair(control: Tag | None, panel: Tag | None) -> None:
        if control is None or panel is None or id(panel) in controls or id(control) in used:
            return
        if _can_be_panel(panel) and all(each is not panel for each in (control, *control.parents)):
            controls[id(panel)] = control, panel
            used.add(id(control))

    for element in elements:
        for target in _targets(element):
            pair(element, by_id.get(target))
    for tab, panel in _in_order([each for each in elements if id(each) not in used], controls):
        pair(tab, panel)
    for panel in filter(_is_tab_panel, elements):
        pair(by_id.get(str(panel.get("aria-labelledby"))), panel)
    return list(controls.values())


def _in_order(elements: list[Tag], paired: Container[int]) -> Iterator[tuple[Tag, Tag]]:
    """Tabs that name no panel, or the wrong one, go with the panels that follow them."""
    waiting: list[deque[Tag]] = []
    follows_tab = False
    for element in elements:
        if _is_tab(element):
            if not follows_tab:
                waiting.append(deque())
            waiting[-1].append(element)
            follows_tab = True
        elif _is_tab_panel(element):
            follows_tab = False
            if waiting and id(element) not in paired:
                yield waiting[-1].popleft(), element
                if not waiting[-1]:
                    waiting.pop()


def _is_tab_panel(element: Tag) -> bool:
    return element.get("role") == "tabpanel" or bool(_classes(element) & _PANEL_CLASSES)


def _targets(control: Tag) -> Iterator[str]:
    if "modal" in (control.get("data-toggle"), control.get("data-bs-toggle")):
        return
    is_toggle = _is_tab(control) or any(map(control.has_attr, _TOGGLES))
    for key in ("href", *_TARGETS[::-1]) if is_toggle else _TARGETS[::-1]:
        yield from (name.removeprefix("#") for name in str(control.get(key) or "").split())


def _can_be_panel(element: Tag) -> bool:
    is_landmark = element.name in ("main", "nav", "body", "table", "pre", "input", "dialog")
    return not is_landmark and element.get("role") not in ("menu", "listbox", "dialog", "main")


def _is_tab(element: Tag) -> bool:
    toggle = element.get("data-toggle") or element.get("data-bs-toggle")
    if element.get("role") == "tab" or toggle in ("tab", "pill"):
        return True
    if element.name not in ("a", "label", "button"):
        return False
    holders = element.find_parents(limit=2)
    in_list = any(_classes(holder) & _TAB_LIST_CLASSES for holder in holders)
    return in_list or "sd-tab-label" in _classes(element)


def _heading_of(control: Tag) -> Tag | None:
    around = (control, *control.find_parents(limit=2))
    return next((each for each in around if each.name in _HEADINGS), control.find(_HEADINGS))


def _make_panel(element: Tag, label: str, level: str = "") -> None:
    element["data-label"] = label
    element["data-panel"] = level


def _classes(element: Tag) -> set[str]:
    return set(element.get_attribute_list("class"))


def _words(element: Tag) -> str:
    return " ".join(element.get_text().split())[:_MAX_LABEL_LENGTH]
