import datetime

import pytest
from pptx import Presentation
from pptx.chart.data import BubbleChartData, CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from readers import samples

SLIDE = "ppt/slides/slide1.xml"


def with_runs(markup):
    return samples.edited(samples.pptx([("Title", ["@"])]), SLIDE, "<a:r><a:t>@</a:t></a:r>", markup)


def charted(kind, data):
    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(kind, 0, 0, 9, 9, data)
    return samples.saved(deck.save)


def test_struck_text_is_marked(read_file):
    run = '<a:r><a:rPr strike="{}Strike"/><a:t>{}</a:t></a:r>'.format
    data = with_runs(run("sng", "$") + run("sng", "99") + "<a:br/>" + run("no", "$79"))
    assert read_file("a.pptx", data).text == "# Title\n\n~~$99~~ $79\n"


@pytest.mark.parametrize(
    ("category", "reads"), [(datetime.date(2024, 1, 1), "2024-01-01"), (2024, "2024"), ("007", "007")]
)
def test_a_charts_categories(read_file, category, reads):
    data = CategoryChartData()
    data.categories = [category]
    data.add_series("Ships", [12], '0 "days"')
    assert read_file("a.pptx", charted(XL_CHART_TYPE.LINE, data)).text.endswith(f"| {reads} | 12 |\n")


def test_scatter_and_bubble_charts_have_whole_points(read_file):
    scatter, bubbles = XyChartData(), BubbleChartData()
    scatter.add_series("Read").add_data_point(111, 5)
    scatter.add_series("Write").add_data_point(222, 7)
    bubbles.add_series("Ports").add_data_point(1, 2, 3)
    assert read_file("a.pptx", charted(XL_CHART_TYPE.XY_SCATTER, scatter)).text.endswith(
        "| x | Read |\n| --- | --- |\n| 111 | 5 |\n\n| x | Write |\n| --- | --- |\n| 222 | 7 |\n"
    )
    assert read_file("b.pptx", charted(XL_CHART_TYPE.BUBBLE, bubbles)).text.endswith("| 1 | 2 | 3 |\n")


def test_a_shape_saved_in_two_forms_is_read_once_with_its_equation(read_file):
    shape = (
        '<p:sp><p:nvSpPr><p:cNvPr id="9" name=""/><p:cNvSpPr/><p:nvPr/></p:nvSpPr><p:spPr/>'
        "<p:txBody><a:bodyPr/><a:p><a:r><a:t>Area is </a:t></a:r>{}</a:p></p:txBody></p:sp>"
    ).format
    equation = (
        '<m:oMath xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"><m:sSup>'
        "<m:e><m:r><m:t>10</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:oMath>"
    )
    both = (
        '<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
        f"<mc:Choice>{shape(equation)}</mc:Choice><mc:Fallback>{shape('')}</mc:Fallback></mc:AlternateContent>"
    )
    data = samples.edited(with_runs(""), SLIDE, "</p:spTree>", f"{both}</p:spTree>")
    assert read_file("a.pptx", data).text == "# Title\n\nArea is 10^(2)\n"


PLACES = {"Plans": (0, 0, 70), "Basic": (0, 10, 30), "Pro": (40, 9, 30), "$10": (0, 20, 30), "$50": (40, 20, 30)}


@pytest.mark.parametrize(
    ("stacked", "reads"),
    [("$50 $10 Pro Basic Plans", "Plans Basic Pro $10 $50"), ("Pro $50 Basic $10 Plans", "Plans Basic $10 Pro $50")],
    ids=["built by rows", "built by columns"],
)
def test_boxes_are_read_by_their_places(read_file, stacked, reads):
    deck = Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for text in stacked.split():
        shapes.add_textbox(*PLACES[text], 12).text = text
    assert read_file("a.pptx", samples.saved(deck.save)).text.split()[3:] == reads.split()


@pytest.mark.parametrize(
    "places",
    [
        [(0, 60), (25, 40), (50, 20), (75, 0)],
        [(40, 0), (80, 30), (40, 60), (0, 30)],
        [(left, 15 * row) for left in (0, 30, 60) for row in range(21)],
        [(0, 0), (0, 20), (0, 40), (30, 0), (30, 20)],
    ],
    ids=["rising steps", "cycle", "long columns", "uneven columns"],
)
def test_boxes_that_were_stacked_in_order_stay_so(read_file, places):
    deck = Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    steps = [f"Step{number}" for number in range(len(places))]
    for step, place in zip(steps, places, strict=True):
        shapes.add_textbox(*place, 20, 10).text = step
    assert read_file("a.pptx", samples.saved(deck.save)).text.split()[3:] == steps


def test_a_title_inside_a_group_is_the_slides_title(read_file):
    deck = Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[5]).shapes
    shapes.title.text = "Tides"
    group = shapes.add_group_shape().shapes.add_group_shape()
    group.shapes.add_textbox(0, 0, 9, 9).text = "Spring and neap"
    group.element.append(shapes.title.element)
    assert read_file("a.pptx", samples.saved(deck.save)).text == "# Tides\n\nSpring and neap\n"
