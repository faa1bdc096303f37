"""Editing a draft in real Chromium: what goes, what is stopped, and the tools that help."""

import re

import pytest
from playwright.sync_api import expect

from tests.handlers.verify.test_edits import LATE, PLANS, REFUND
from tests.helpdesk.test_browser import chromium, press, visit  # noqa: F401
from tests.helpdesk.test_workflow import click, listed, state, write
from tests.support.desk import verified

pytestmark = pytest.mark.browser

SIGN_OFF = "Kind regards"


def test_edits_go_or_are_stopped_and_take_a_searched_passage(shop, visit):  # noqa: F811
    for id, text, customer in [("R", REFUND, "C-112"), ("P", PLANS, "C-112"), ("L", LATE, "C-108")]:
        shop.send(text, id=id, customer=verified(customer))
    page = visit("ann")
    edit, refusal = page.get_by_label("Your edit"), page.locator("#refusal")

    def approve(id, old, new):
        page.goto(f"/ticket?id={id}")
        page.locator("#edit").click()
        edit.fill(edit.text_content().replace(old, new))
        click(page, "Approve and send")

    approve("R", "179 EUR", "two hundred euros")
    expect(refusal).to_contain_text("Figure may be wrong Two hundred euros")
    approve("P", SIGN_OFF, f"Plus costs 149 EUR.\n\n{SIGN_OFF}")
    expect(refusal).to_contain_text("the evidence has 39 EUR")
    page.get_by_role("link", name="Discard the edit").click()
    for id, words in [
        ("R", "No worries at all! I know how frustrating that is."),
        ("L", "A-1022?"),
    ]:
        approve(id, SIGN_OFF, f"{words}\n\n{SIGN_OFF}")
        expect(page.get_by_role("status")).to_have_text(f"Approved {id}.")

    page.goto("/ticket?id=P")
    press(page, "e", "Control+End", "Escape", "/", *"free shipping in the EU", "Enter")
    found = page.locator("#doc-results article", has_text="shipping-eu")
    found.get_by_role("button").click()
    expect(edit).to_have_value(re.compile(f"39 EUR.*/shipping-eu\n\n{SIGN_OFF}", re.S))
    expect(page.get_by_label("Your reply")).to_have_value("")
    press(page, "Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Approved P.")
    shop.runner.drain()
    assert shop.sent()[-1]["citations"] == ["membership-plans", "shipping-eu"]

    page.goto("/ticket?id=L")
    page.locator("select[name=team]").select_option("billing")
    click(page, "Correct y")
    write(page, "I am passing this to billing.")
    expect(page.get_by_text("leaves it in their queue")).to_be_visible()
    click(page, "Send reply")
    shop.runner.drain()
    assert "L" in listed(page, "/?team=billing")
    assert (state(shop, "L").assignee, bool(state(shop, "L").deadline)) == (None, True)
    page.goto("/ticket?id=L")
    write(page, "Billing here. We have found it.")
    click(page, "Send reply")
    shop.runner.drain()
    assert state(shop, "L").status == "answered"

    page.goto("/try")
    page.get_by_label("Customer", exact=True).fill("C-999")
    page.get_by_label("What the customer writes").fill(LATE)
    click(page, "Try it")
    expect(page.locator("main")).to_contain_text("no customer")


def test_a_holding_reply_resolves_nothing_and_passages_go_into_the_answer(shop, visit):  # noqa: F811
    shop.send("How long is a gift card valid?", id="T", customer=verified("C-106"))
    page = visit("ann")
    page.goto("/ticket?id=T")
    tracking = page.locator("#customer").get_by_role("link", name="track.example.com")
    expect(tracking).to_have_attribute("href", "https://track.example.com/PA778406")
    expect(page.get_by_role("button", name="Approve and resolve")).to_have_count(0)

    press(page, "A")
    expect(page.locator("main [role=alert]").first).to_contain_text("promises a person")
    page.goto("/ticket?id=T")
    chosen = page.locator("#suggestions article", has_text="36 months")
    with page.expect_popup() as whole:
        chosen.get_by_role("link", name="gifts-faq").click()
    expect(whole.value.get_by_role("article")).to_contain_text("This is a gift")
    chosen.get_by_role("button").click()
    expect(page.get_by_label("Your reply")).to_have_value(re.compile("36 months"))
    click(page, "Send and resolve")
    shop.runner.drain()

    assert [each["citations"] for each in shop.sent()] == [["gifts-faq"]]
    assert state(shop, "T").status == "resolved"


def test_only_a_failed_search_says_that_the_helpdesk_cannot_be_reached(shop, visit):  # noqa: F811
    shop.send(PLANS, id="P", customer=verified("C-112"))
    page = visit("ann")
    # Searches hang, and so does the polling, which would hide the notice again.
    page.route(lambda url: "/ticket?" not in url and "/static/" not in url, lambda _: None)
    page.goto("/ticket?id=P")
    notice = page.get_by_text("cannot be reached")
    for words in ("shipping", "free shipping"):
        page.get_by_label("Search the docs").fill(words)
        with page.expect_request("**/ticket/docs*"):
            press(page, "Enter")
    assert notice.is_hidden()

    page.route("**/ticket/docs*", lambda route: route.abort())
    press(page, "Enter")
    expect(notice).to_be_visible()
