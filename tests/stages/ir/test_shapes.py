import pytest

from pipeline import PipelineError
from stages.create.frontends import load_graph
from tests.support.onnx_models import single_node

NAMED = single_node("Add", ("batch", 3), ("batch", 1))


@pytest.mark.parametrize("keywords", [{"dims": {"batch": 4}}, {"shapes": {"x0": (4, 3)}}])
def test_a_named_dimension_is_bound_in_every_input(keywords):
    graph = load_graph(NAMED, **keywords)
    assert [graph.types[name].shape for name in graph.inputs] == [(4, 3), (4, 1)]


@pytest.mark.parametrize("blank", [None, -1])
def test_a_blank_dimension_needs_a_shape(blank):
    model = single_node("Relu", (blank, 3))
    assert load_graph(model, shapes={"x0": (2, 3)}).types["t0"].shape == (2, 3)
    with pytest.raises(PipelineError, match="Pass --shape x0=1x3"):
        load_graph(model)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, '"batch" has no size.\nPass --dim batch=1 or --shape x0=1x3'),
        ({"dims": {"bacth": 1}}, 'no named dimension "bacth". It has: "batch"'),
        ({"dims": {"batch": -1}}, "none below 0"),
        ({"shapes": {"x": (1, 3)}}, 'no input "x". It has: "x0", "x1"'),
        ({"shapes": {"x0": (1, 4)}}, r"\(batch, 3\), which \(1, 4\) does not fit"),
        ({"shapes": {"x0": (1, 3)}, "dims": {"batch": 2}}, "both 2 and 1"),
    ],
)
def test_a_size_that_is_missing_or_wrong_shows_the_way_out(keywords, message):
    with pytest.raises(PipelineError, match=message):
        load_graph(NAMED, **keywords)
