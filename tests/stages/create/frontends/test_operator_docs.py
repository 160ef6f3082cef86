import inspect
import re
from pathlib import Path

import onnx
import pytest

from pipeline import NetBuilder, backend
from stages.create.frontends.onnx.importer import CONVERTERS
from stages.ir.dtypes import DType

PAGE = (Path(__file__).parents[4] / "docs/operators.md").read_text()
NEWEST_OPSET = int(re.search(r"up to opset (\d+)", PAGE)[1])
SCHEMAS = {
    f"{each.domain}.{each.name}".lstrip("."): each
    for each in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda each: each.since_version)
    if each.since_version <= NEWEST_OPSET
}


def section(heading):
    return PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def listed_under(heading):
    """The names in the first column, each with the text in its brackets."""
    cells = " ".join(re.findall(r"^\|(.*?)\|", section(heading), re.MULTILINE))
    return dict(re.findall(r"`([\w.]+)(?:\((.*?)\))?`", cells))


def is_supported(schema):
    """Whether a node of it passes the check, which comes before its operands are looked at."""
    y = onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    graph = onnx.helper.make_graph([onnx.helper.make_node(schema.name, [], ["y"], domain=schema.domain)], "", [], [y])
    opsets = {"": min(NEWEST_OPSET, onnx.defs.onnx_opset_version()), schema.domain: max(schema.since_version, 9)}
    imports = [onnx.helper.make_opsetid(*each) for each in opsets.items()]
    return backend.is_compatible(onnx.helper.make_model(graph, opset_imports=imports))


def test_the_operators_with_converters_are_listed():
    assert listed_under("ONNX operators").keys() == CONVERTERS.keys()


def test_the_operators_that_are_inlined_are_listed():
    inlined = {name for name, schema in SCHEMAS.items() if name not in CONVERTERS and is_supported(schema)}
    assert listed_under("Inlined ONNX operators").keys() & SCHEMAS.keys() == inlined


def test_the_standard_operators_that_are_refused_are_listed():
    refused = {name for name, schema in SCHEMAS.items() if not schema.domain and not is_supported(schema)}
    assert listed_under("Unsupported ONNX operators").keys() & SCHEMAS.keys() == refused


def test_the_methods_of_netbuilder_are_listed_with_their_own_parameters():
    listed = listed_under("NetBuilder")
    assert listed.keys() == {name for name in dir(NetBuilder) if not name.startswith("_")}
    for name, text in listed.items():
        parameters = list(inspect.signature(getattr(NetBuilder, name)).parameters)[1:]
        positional = re.findall(r"(\w+)(?:,|$)", text)
        assert positional == parameters[: len(positional)], name
        assert set(re.findall(r"(\w+)=", text)) <= set(parameters), name


@pytest.mark.parametrize("dtype", DType)
def test_every_dtype_is_listed(dtype):
    assert f"`{dtype}`" in section("Dtypes")
