"""Pages written for a site generator are read as the site's readers see them."""

import json
from pathlib import Path

import pytest

from deskhand.domain.errors import InputError
from deskhand.ingestion.readers.docs.reader import read_documents
from deskhand.ingestion.readers.docs.topic_docs import parse_document
from deskhand.ingestion.readers.options import ReadOptions

FIELD = Path(__file__).parent / "field_docs"
TABS = "## Install\n\n### Mac\n\n1. Drag it.\n\n### Linux\n\nRun it.\n\n## Install\n\nSign in."


@pytest.fixture
def read(tmp_path):
    def read(source, name="a.md"):
        (tmp_path / name).write_text(source)
        return next(read_documents(tmp_path / name, ReadOptions()))

    return read


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("accordion-hidden.html", "### Can I bring a child to the workshop?\n\nChildren of twelve"),
        ("accordion-hidden.html", "\n## Do I get a workshop certificate?\n\nYes"),
        ("accordion-hidden.html", "questions\n\n### Is lunch served at the workshop?\n\nA veg"),
        ("tabs.html", "phone\n\n## iPhone\n\n1. Open Settings"),
        ("tabs.html", "## Android\n\n1. Turn on Location"),
        ("firmware.mdx", "### macOS\n\n1. Download KestrelUpdate.dmg"),
        ("firmware.mdx", "firmware?\n\n**Warning:** Never unplug"),
        ("hugo.md", "filter?\n\n**Before you start:** Soak the new water filter for five minutes."),
        ("hugo.md", "minutes.\n\nTwist the old"),
        ("sync.md", "warning:\n\nTo fix it"),
        ("close.md", "[Closing up](/article/closing/)"),
        ("discount.md", "Hi {{ticket.requester.first_name}},"),
    ],
)
def test_field_docs(name, part):
    assert part in next(read_documents(FIELD / name, ReadOptions())).text


@pytest.mark.parametrize(
    "tabs",
    [
        '<Tabs values={[{a: 1}]}>\n  <TabItem value="m" label="Mac">\n    1. Drag it.\n'
        '  </TabItem>\n  <TabItem\n    label={"Linux"}>Run it.</TabItem>\n</Tabs>',
        '{% tabs %}\n{% tab title="Mac" %}\n1. Drag it.\n{% endtab %}\n'
        "{% tab os Linux %}\nRun it.\n{% endtab %}\n{% endtabs %}",
        '{{< tabs >}}\n{{% tab name="Mac" %}}\n1. Drag it.\n{{% /tab %}}\n'
        '{{< tab "Linux" >}}Run it.{{< /tab >}}\n{{< /tabs >}}',
        '=== "Mac"\n\n    1. Drag it.\n\n=== "Linux"\n    Run it.',
        '??? note "Mac"\n    1. Drag it.\n\n:::details Linux\nRun it.\n:::',
        "<details>\n<summary>Mac</summary>\n\n1. Drag it.\n</details>\n"
        "<details><summary><b>Linux</b></summary>Run it.</details>",
        '<ul class="nav nav-tabs">\n  <li><a data-toggle="tab" href="#m">Mac</a></li>\n'
        '  <li><a role="tab" aria-controls="wrong">Linux</a></li>\n</ul>\n<div>\n'
        '  <div class="tab-pane" id="m">\n{% capture mac %}\n1. Drag it.\n{% endcapture %}\n'
        '    {{ mac | markdownify }}\n  </div>\n  <div role="tabpanel" hidden>\n'
        "    Run it.\n  </div>\n</div>",
    ],
)
def test_tabs_are_sections_in_a_file_a_cell_and_a_message(read, tabs):
    source = f"## Install\n\n{tabs}\n\nSign in."
    assert read(source).text == TABS
    assert read(json.dumps([{"text": source}]), "a.json").text == TABS
    assert parse_document({"id": "a", "text": source}, None).text == TABS


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Press **{% icon cog %} Save**{: .big} now.", "Press **Save** now."),
        ('Open [it](/a){:target="_blank"}.', "Open [it](/a)."),
        ("## Plans {#plans}\n\n* TOC\n{:toc}\n\nTwo.", "## Plans\n\nTwo."),
        ('{% include note.html content="Save **first**." %}', "Save **first**."),
        ("{% assign days = 14 %}Within {{ days }} days.", "Within 14 days."),
        ("---\nplan: Pro\n---\n{% if page.plan == 'Pro' %}Yes{% else %}No{% endif %}", "Yes"),
        ('Read [it]({{< ref "b.md" >}}) first.', "Read [it](b.md) first."),
        ('{% content-ref url="b.md" %}\n[Bills](b.md)\n{% endcontent-ref %}', "[Bills](b.md)"),
        ("Write {% raw %}{{ name }}{% endraw %}.", "Write `{{ name }}`."),
        ("Write {{</* figure */>}}.", "Write `{{< figure >}}`."),
        ("{% highlight js %}\n# a\n\n  <b>\n{% endhighlight %}", "```\n# a\n\n  <b>\n```"),
        ("Add &lt;script&gt; or a <div> tag.", "Add `<script>` or a `<div>` tag."),
        (
            "export const days = 14;\n\nIn {days} at /{id}, {props.a}.",
            "In 14 at /{id}, {{props.a}}.",
        ),
        ("!!! tip Save it first\n    Then go.", "**Save it first:** Then go."),
        (
            "|Plan|SSO|\n|-|-|\n|Pro|{% icon fa-check %}|",
            "| Plan | SSO |\n| --- | --- |\n| Pro | ✓ |",
        ),
        ('{% if site.audience == "public" or site.preview %}Yes{% else %}No{% endif %}', "Yes"),
        ("{% if user.is_agent and site.a %}No{% else %}Yes{% endif %}", "Yes"),
        ('{% if site.audience != "internal" %}Yes{% endif %}', "Yes"),
        ("Hi.\n\n{props.internal && (<p>No</p>)}\n\nBye.", "Hi.\n\nBye."),
        ('Within {props.pro ? "60" : "30"} days.', "Within {{condition}} days."),
        ('<div class="private-browsing">Open a window.</div>', "Open a window."),
        (
            "Press ++ctrl+c++, not `++a++`, in C++ or C++.",
            "Press Ctrl+C, not `++a++`, in C++ or C++.",
        ),
        ("It is $10<sup>1</sup>.", "It is $10^1."),
        ("> [!TIP]\n> Save.", "> **Tip:** Save."),
        (":::tip[Hurry]\nSave.\n:::", "**Hurry:** Save."),
        ('Hi.<img src={url("a")} style={{width: 3}} alt="x" /> [![a](b.png)](c)', "Hi."),
        ("Use [the app][1].\n\n[1]: https://a.example/", "Use [the app](https://a.example/)."),
        (
            "1. Open.\n   {% callout %}\nCareful.\n{% endcallout %}\n2. Save.\n\n## Next\n\nMore.",
            "1. Open.\n\nCareful.\n\n2. Save.\n\n## Next\n\nMore.",
        ),
        (
            '1. Open.\n\n    === "Mac"\n\n        Drag it.\n\n2. Save.',
            "1. Open.\n\n   **Mac:** Drag it.\n2. Save.",
        ),
        (
            "---\ntitle: Help\n---\n<Tab label='Mac'>\n# Steps\nDrag.\n</Tab>\n\nDone.",
            "## Mac\n\n### Steps\n\nDrag.\n\n# Help\n\nDone.",
        ),
        ("| A | B |\n|--|--|\n| x<br>y | `a\\|b` |", "| A | B |\n| --- | --- |\n| x y | `a\\|b` |"),
    ],
)
def test_markup_is_rendered(read, source, text):
    assert read(source).text == text


@pytest.mark.parametrize(
    "text",
    [
        "```html\n<script>{{ x }}</script>\n\n\n<!-- a -->\n{% if a %}\n:::note\n```",
        "Write `{% include a %}`, `<div>` or `` `{{ x }}` ``.",
        "If a<b and c>d, or x < 3 & y > {4, use List<String> at <your-domain> for AT&T.",
        "Mail <ann smith> about C:\\new\\*.txt, 2*3*4, {a: 1}, 100%} and {% off.",
        "!!! Do not unplug it !!!\n\n!!! Never do",
    ],
)
def test_code_and_stray_marks_are_kept(read, text):
    assert read(text).text == read(text, "a.txt").text == text
    assert read(f"![logo](a.png)\n\n{text}").text == text


def test_indented_code_is_kept(read):
    assert read("Add:\n\n    <script>{% a %}</script>\n\n<br>").text == (
        "Add:\n\n```\n<script>{% a %}</script>\n```"
    )


@pytest.mark.parametrize(
    "part",
    [
        "Hi <!-- one\n\n```\nSECRET\n```\n-->",
        "<!-- SECRET",
        '    <!-- SECRET -->\n    <p class="internal">SECRET</p>',
        "{% comment %}\n\nSECRET {% endif %}\n\n{% endcomment %}",
        "{% raw %}<!-- SECRET -->{% endraw %}",
        "{/* SECRET */}",
        "{{/* SECRET */}} {# SECRET #} {% # SECRET %}",
        "{{< comment >}}SECRET{{< /comment >}}",
        "{::comment}\nSECRET\n{:/comment}",
        "[//]: # (SECRET (really))",
        '- a <div class="internal">\n\n<div>b</div>\n\nSECRET\n</div>',
        '<span className="staff-only">\n\nSECRET',
        '<p id="a" class="b" hidden>\nSECRET\n</p>',
        "<div hidden>\n\nSECRET\n\n</div>",
        'a <span style="display: none">b\n\nSECRET</span>',
        "<div style={{display: 'none'}}>\n\nSECRET\n\n</div>",
        "<StaffOnly>\n\nSECRET\n\n</StaffOnly>",
        '<Tab label="More" audience="agents">SECRET</Tab>',
        "{% internal %}SECRET{% endinternal %}",
        '{% hint style="internal" %}SECRET{% endhint %}',
        '{% include note.html type="internal" content="SECRET" %}',
        '{% include internal-note.html content="SECRET" %}',
        ":::internal\n:::note\na\n:::\nSECRET\n:::",
        '!!! internal "Fees"\n    SECRET',
        "{% if user.is_agent %}SECRET{% endif %}{% if false %}SECRET{% endif %}",
        "{% if site.public %}a{% else %}SECRET{% endif %}",
        "{% unless page.public or site.public %}SECRET{% endunless %}",
        '{% if site.audience == "non-public" %}SECRET{% endif %}',
        "{% if site.not_public %}SECRET{% endif %}{% if public_beta %}SECRET{% endif %}",
        "{% if site.live %}a{% elsif true %}SECRET{% else %}SECRET{% endif %}",
        '{% unless site.live %}SECRET{% endunless %}{% if site.env != "live" %}SECRET{% endif %}',
        "{% if site.public and site.preview %}SECRET{% else %}SECRET{% endif %}",
        "{props.internal && (<p>SECRET</p>)}",
        "{isStaff() && (\n  <Note style={{a: 1}}>\n\nSECRET\n\n  </Note>\n)}",
        "{!props.user?.internal ? null : <>SECRET</>}",
        'Ask {props.a === "b" && props.c && "SECRET"} us.',
        '<div class="private-note">SECRET</div>',
        "{% capture unused %}SECRET{% endcapture %}",
        '<p class="internal"><button aria-controls="p">More</button></p>\n'
        '<div id="p" hidden>SECRET</div>',
        '<button aria-controls="p">More</button><div id="p" class="private" hidden>SECRET</div>',
        "<details><summary>More <i hidden>SECRET</i></summary>a</details>",
    ],
)
def test_comments_and_parts_for_staff_stay_hidden(read, part):
    text = read(f"# Refunds\n\nWe refund.\n\n{part}").text
    assert "We refund." in text
    assert "SECRET" not in text


@pytest.mark.parametrize(
    "part", ["Waive it.\n{: .internal}", '<Tab label="Staff only">Waive it.</Tab>']
)
def test_a_mark_for_staff_with_no_clear_end_restricts_the_doc(read, part):
    assert read(f"We refund.\n\n{part}").with_default(("public",)).audience == ("internal",)


def test_restructured_text(read, tmp_path):
    (tmp_path / "secret.txt").write_text("SECRET")
    source = f"""\
:orphan:

Join
====

Press :guilabel:`&Join` in :menuselection:`File --> Tools`, as in :doc:`Notes <notes>`.

.. a comment: SECRET

.. include:: {tmp_path / "secret.txt"}

.. raw:: html

   <p>SECRET</p>

.. only:: internal

   SECRET

.. todo:: SECRET

.. figure:: a.png
   :scale: 80%

.. tabs::

   .. tab:: Mac

      .. code-block:: sh
         :linenos:

         join {{{{ x }}}}

.. note:: Save ``a.txt`` in |product|.
"""
    text = (
        "# Join\n\nPress Join in File > Tools, as in [Notes](notes.rst).\n\n## Mac\n\n"
        "```\njoin {{ x }}\n```\n\n# Join\n\n**Note:** Save `a.txt` in {{product}}."
    )
    assert read(source, "a.rst").text == text
    assert parse_document({"id": "a", "text": source}, None).text == text
    assert read(":audience: internal\n\nWaive it.", "b.rst").audience == ("internal",)


@pytest.mark.parametrize(
    ("tags", "is_shown"),
    [
        ("html", True),
        ("not latex", True),
        ("html or internal", True),
        ("html and not (latex or epub)", True),
        ("latex", False),
        ("not html", False),
        ("html and internal", False),
        ("html or", False),
    ],
)
def test_only_is_evaluated_for_html(read, tags, is_shown):
    assert ("Part." in read(f"Hello.\n\n.. only:: {tags}\n\n   Part.", "a.rst").text) == is_shown


def test_a_base_url_gives_docs_and_links_their_addresses(tmp_path):
    links = "[a](../b.md#x) [b](/c) [c]({{ site.baseurl }}/docs/d/) [d](#e) [e](new.md) `[f](g)`"
    (tmp_path / "guides").mkdir()
    (tmp_path / "guides/a b.md").write_text(f"There are many more words here than links: {links}")
    (tmp_path / "guides/index.md").write_text("Guides.")
    (tmp_path / "b.md").write_text("---\nslug: /bills\n---\nBills.")
    (tmp_path / "c.md").write_text("---\npermalink: /article/c/\n---\nCards.")
    base = "https://a.example/docs"
    docs = {doc.id: doc for doc in read_documents(tmp_path, ReadOptions(base_url=base))}
    assert {id: doc.url.removeprefix(base) for id, doc in docs.items()} == {
        "b": "/bills",
        "c": "/article/c/",
        "guides/a b": "/guides/a%20b",
        "guides/index": "/guides/",
    }
    assert docs["guides/a b"].text.endswith(
        f"[a]({base}/bills#x) [b]({base}/article/c/) [c]({base}/d/) [d]({base}/guides/a%20b#e) "
        f"[e]({base}/guides/new) `[f](g)`"
    )
    with pytest.raises(InputError, match="base URL"):
        list(read_documents(tmp_path, ReadOptions(base_url="a.example")))


@pytest.mark.parametrize(
    ("name", "source", "reason"),
    [
        ("a.md", "{% capture a %}x{{a}}{{a}}{% endcapture %}" * 40, "unfold"),
        ("a.md", "<div>" * 500 + "a</div>", "nested too deeply"),
        ("a.rst", "*a\n" * 2_000, "in one paragraph"),
    ],
    ids=["variables", "nesting", "emphasis"],
)
def test_a_page_past_a_limit_is_refused(read, name, source, reason):
    with pytest.raises(InputError, match=reason):
        read(source, name)
