import pytest
from hypothesis import given
from hypothesis import strategies as st

from daypack.indexers.readers.html import html_to_text

PAGE = """<html><head><title>Harbour guide</title>
<style>p { color: red }</style></head>
<body><header>Site banner</header><nav>Home</nav>
<div class="sidebar"><a href="/a">Other page</a></div>
<script>
track("visitor")
</script><!-- a
comment -->
<h1>Tides<a class="headerlink" href="#t">¶</a></h1>
<p class="lead"
>High <b>water</b> &amp; the
max_depth rule.<img src="data:image/png;base64,AAAA"></p>
<ol start="3"><li>Moor
<ul><li>Bow first</ul></ol>
<table>
<tr><th>Port<th>Depth<th>Note
<tr><td rowspan=2>Oslo<td>11<td>a|b
<tr><td>12
</table>
<pre>
if deep:
    sail()
</pre>
<aside>Mind the sandbank.</aside>
<p hidden>Hidden</p><footer>Copyright</footer>
"""


def test_a_page_keeps_its_own_lines_and_has_readable_text_with_their_numbers(read_file):
    document = read_file("Guide.HTM", PAGE)
    assert (document.text, document.title) == (PAGE, "Harbour guide")
    lines = zip(document.readable.text.splitlines(), document.readable.origins, strict=True)
    assert [(line, origin) for line, origin in lines if line not in ("", "```")] == [
        ("# Tides", (9, 9)),
        ("High water & the max_depth rule.", (11, 12)),
        ("3. Moor", (13, 13)),
        ("  - Bow first", (14, 14)),
        ("| Port | Depth | Note |", (16, 16)),
        ("| --- | --- | --- |", (16, 16)),
        ("| Oslo | 11 | a\\|b |", (17, 17)),
        ("| Oslo | 12 |", (18, 18)),
        ("if deep:", (21, 21)),
        ("    sail()", (22, 22)),
        ("Mind the sandbank.", (24, 24)),
    ]


def test_a_layout_table_is_read_as_blocks():
    page = "<table><tr><td><h2>News</h2><p>One.</p></td><td><table><tr><td>Two.</table></table>"
    assert html_to_text(page) == "## News\n\nOne.\n\nTwo.\n"


def test_text_cannot_pose_as_structure():
    assert html_to_text("<p># of ships</p><pre>```\n# x</pre>") == "\\# of ships\n\n````\n```\n# x\n````\n"


def test_deep_nesting_keeps_its_text():
    assert html_to_text("<div>" * 5000 + "deep") == "deep\n"


def test_front_matter_is_not_part_of_the_page(read_file):
    document = read_file("post.html", "---\nstatus: draft\n---\n<p>Body</p>\n")
    assert (document.metadata, document.readable.text) == ({"status": "draft"}, "Body\n")
    assert document.readable.origins == ((4, 4),)


TAGS = ["p", "h2", "ul", "li", "table", "tr", "td", "caption", "pre", "b", "br", "nav", "del", "script"]
PIECES = [*(f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")), "word", "\n", "&#10;", "&#13;", "\x0c", "<!--"]


@given(st.lists(st.sampled_from(PIECES), min_size=20, max_size=80))
def test_every_readable_line_comes_from_lines_of_the_file(read_file, pieces):
    document = read_file("soup.html", "".join(pieces))
    assert len(document.readable.origins) == document.readable.text.count("\n")
    assert all(1 <= first <= last <= document.text.count("\n") + 1 for first, last in document.readable.origins)


def test_a_card_keeps_its_header_and_footer_and_the_site_does_not():
    card = "<div><header><h2>{}</h2></header><p>Details</p><footer>Until March</footer></div>".format
    site = "<div><header>Banner</header><h1>Terms</h1>{}</div><div><footer><h3>About</h3></footer></div>".format
    for title in ("Refunds", "<a href=/refunds>Refunds</a>"):
        assert html_to_text(site(card(title))) == "# Terms\n\n## Refunds\n\nDetails\n\nUntil March\n"


@pytest.mark.parametrize(
    ("markup", "reads"),
    [
        ("<mn>1</mn><mfrac><mn>1</mn>\n<mn>2</mn></mfrac>", "1 1/2"),
        ("<semantics><msup><mn>10</mn><mn>6</mn></msup><annotation>10^{6}</annotation></semantics>", "10^6"),
        ("<mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mn>2</mn></msqrt></mfrac>", "(a + 1)/(√(2))"),
        ("<mrow>" * 2000 + "<mn>7</mn>", "7"),
    ],
    ids=["mixed number", "power", "nested", "deep"],
)
def test_a_formula_keeps_its_value(markup, reads):
    assert html_to_text(f"<math>{markup}</math>") == f"{reads}\n"


@pytest.mark.parametrize(
    ("cell", "reads"),
    [
        ("<td><input type=checkbox checked>", "[x]"),
        ("<td><input type=radio>", "[ ]"),
        ('<td><svg aria-label="Yes"><text>drawn</text></svg>', "Yes"),
        ("<td><svg><title>Yes</title></svg>", "Yes"),
        ('<td><i aria-label="No"></i><button><svg aria-label="Copy"></svg></button>', "No"),
        ('<td><span style="text-decoration: line-through">$99</span> $49', "~~$99~~ $49"),
        ('<td style="text-decoration-line:line-through">$99', "~~$99~~"),
    ],
)
def test_what_is_drawn_is_put_in_words(cell, reads):
    assert html_to_text(f"<table><tr><th>Plan<th>SSO<tr><td>Pro{cell}</table>").endswith(f"| Pro | {reads} |\n")


def test_a_box_is_read_only_beside_words():
    page = "<input type=checkbox id=menu><ul><li><input type=checkbox checked>Moor<li><input type=checkbox>Pay</ul>"
    assert html_to_text(page) == "- [x] Moor\n- [ ] Pay\n"


@pytest.mark.parametrize(
    ("opening", "markers"),
    [
        ("<ol type=a><li>", ("a", "b")),
        ("<ol type=I start=4><li>", ("IV", "V")),
        ('<ol style="list-style-type: lower-roman"><li>', ("i", "ii")),
        ("<ol><li value=7>", (7, 8)),
        ("<ol reversed><li>", (2, 1)),
    ],
)
def test_items_keep_their_numbers(opening, markers):
    assert html_to_text(f"{opening}Moor<li>Pay</ol>") == "{}. Moor\n{}. Pay\n".format(*markers)


def test_a_closed_answer_is_read_and_a_closed_menu_is_not():
    page = (
        '<button aria-controls="a b c d">Shipping?</button><p id=a hidden>To Norway.<p id=b style="display:none">Free.'
        "<p id=c hidden><a href=/>Home</a><p id=d role=menu hidden>Sign out<p id=e hidden>Draft"
    )
    assert html_to_text(page) == "Shipping?\n\nTo Norway.\n\nFree.\n"


@pytest.mark.parametrize(
    ("page", "reads"),
    [
        ('<span aria-label="Photo"><img alt="A cat"></span>', "A cat"),
        ("<h2><svg><title>link</title></svg>Install</h2>", "## Install"),
        ("<math>x = <mn>3</mn> kg</math>", "x = 3 kg"),
        ("<math><semantics><annotation>a+1</annotation></semantics></math>", "a+1"),
        ('<ul><li style="text-decoration:line-through"><p>Gone</p><li>Here</ul>', "- ~~Gone~~\n- Here"),
        ("<del><h2>Old</h2><p>Gone <s>too</s></p></del><p>New", "## ~~Old~~\n\n~~Gone too~~\n\nNew"),
        ("<button aria-controls=a>Menu</button><div id=a hidden><ul role=menu><li>Sign out</ul></div>", "Menu"),
        ("<ul><li><input type=checkbox checked><p>Moor</p></ul>", "- [x] Moor"),
    ],
)
def test_nested_markup(page, reads):
    assert html_to_text(page) == f"{reads}\n"


@pytest.mark.parametrize("attribute", ["role=presentation", "role=none", "width=0", "height=0"])
def test_a_decoration_or_a_sheet_of_icons_has_no_words(attribute):
    page = f"<table role=presentation><td><svg {attribute}><title>icons</title></svg>Wifi<svg><title>Yes</title></svg>"
    assert html_to_text(page) == "Wifi Yes\n"


@pytest.mark.parametrize(
    ("opening", "button", "is_read"),
    [
        ("div id=cookies hidden", "Accept all", False),
        ("dialog class=CookieBanner", "Reject", False),
        ("div role=dialog aria-hidden=true aria-label='Cookie settings'", "I agree", False),
        ("div id=cookies", "Accept all", True),
        ("div id=cookies hidden", "Print recipe", True),
        ("dialog id=terms", "Accept", True),
    ],
)
def test_only_a_closed_panel_that_asks_about_cookies_is_left_out(opening, button, is_read):
    page = f"<button aria-controls=cookies>More</button><{opening}><p>Our cookies</p><button>{button}</button>"
    assert ("Our cookies" in html_to_text(page)) == is_read
