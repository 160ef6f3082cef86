import numpy as np
import pytest

import pipeline
from pipeline import PipelineError
from stages.create.frontends import load_graph
from tests.support.kernels import normal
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


@pytest.mark.parametrize("blank", ["?", "??", "*", " ", "-1", "None", "unk", "<unknown>", "Dynamic"])
def test_a_placeholder_is_no_name_and_ties_no_dimensions_together(blank, tmp_path):
    model, x = single_node("Relu", (-1, 3, blank, blank)), normal(1, 3, 4, 12)
    (compiled := pipeline.compile(model)).run({"x0": x})
    compiled.save(tmp_path / "net.tuneline")
    np.testing.assert_array_equal(pipeline.load(tmp_path / "net.tuneline").run({"x0": x})["t0"], np.maximum(x, 0))
    square = single_node("Relu", (blank, blank))
    assert load_graph(square, dims={blank: 5}).types["t0"].shape == (5, 5)
    with pytest.raises(PipelineError, match=r"a dimension has no size.\nPass --shape x0=1x1,"):
        load_graph(square)


@pytest.mark.parametrize("name", ["n", "unk__12", "DynamicDimension.0", "0", "\N{CJK UNIFIED IDEOGRAPH-6279}"])
def test_dimensions_with_one_name_have_one_size(name):
    with pytest.raises(PipelineError, match="as both 4 and 12"):
        load_graph(single_node("Relu", (name, name)), shapes={"x0": (4, 12)})
