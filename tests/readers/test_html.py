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
