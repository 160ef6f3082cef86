import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

import pipeline
from pipeline import PipelineError
from stages.ir.dtypes import DType
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, single_node

METADATA = [
    "producer_name",
    "graph_name",
    "graph_description",
    "domain",
    "description",
    "version",
    "custom_metadata_map",
]


def scorer():
    """With an open batch, two outputs, and a bias that the caller may replace."""
    b = OnnxBuilder()
    scores = b("Add", b("MatMul", b.input("x", ("batch", 4)), normal(4, 3)), normal(3))
    b.input("w1", (3,))
    names = scores, b("Softmax", scores)
    model = b.model()
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, ("batch", 3)) for name in names)
    return model


def both(model):
    return [engine.InferenceSession(model.SerializeToString()) for engine in (pipeline, onnxruntime)]


def described(arguments):
    return [(each.name, each.type, each.shape) for each in arguments]


def assert_same(ours, theirs):
    assert type(ours) is list
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6, strict=True)


def test_a_script_gives_the_same_with_either_import(tmp_path):
    onnx.save(scorer(), tmp_path / "net.onnx")

    def script(ort):
        ort.set_default_logger_severity(2)
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.execution_mode, options.intra_op_num_threads = ort.ExecutionMode.ORT_SEQUENTIAL, 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        assert ort.get_device() == ("GPU" if "CUDAExecutionProvider" in ort.get_available_providers() else "CPU")
        providers = ort.get_available_providers()[-1:]
        session = ort.InferenceSession(tmp_path / "net.onnx", sess_options=options, providers=providers)
        assert session.get_providers() == ["CPUExecutionProvider"]
        name, last = session.get_inputs()[0].name, session.get_outputs()[-1].name
        return [
            *session.run(None, {name: normal(2, 4)}),
            *session.run([last], {name: normal(5, 4)}, ort.RunOptions()),
            *session.run(output_names=[last, "t1"], input_feed={name: normal(2, 4).tolist()}),
            *session.run([], {name: normal(2, 4)}),
        ]

    assert_same(script(pipeline), script(onnxruntime))


@pytest.mark.parametrize("method", ["get_inputs", "get_outputs", "get_overridable_initializers"])
def test_arguments_are_described_as_onnxruntime_does(method):
    ours, theirs = (described(getattr(session, method)()) for session in both(scorer()))
    assert ours == theirs


def test_every_dtype_and_kind_of_dimension_is_spelt_as_onnxruntime_does():
    b = OnnxBuilder()
    names = [b.input(dtype, ("n", None, 2), dtype.numpy) for dtype in DType]
    ours, theirs = both(b.model(*(b("Identity", name) for name in [*names, b.input("scalar", ())])))
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    assert [each.type for each in ours.get_outputs()] == [each.type for each in theirs.get_outputs()]


@pytest.mark.parametrize("filled", [False, True])
def test_the_metadata_is_that_of_onnxruntime(filled):
    model = single_node("Relu", (3,))
    if filled:
        model.producer_name, model.domain, model.doc_string, model.graph.doc_string = "a", "b", "c", "d"
        model.model_version = 7
        helper.set_model_props(model, {"labels": "cat,dog"})
    ours, theirs = ([getattr(session.get_modelmeta(), key) for key in METADATA] for session in both(model))
    assert ours == theirs


def test_an_initializer_is_overridden_for_one_run_only():
    ours, theirs = both(scorer())
    for extra in ({}, {"w1": np.float32([1, 2, 3])}, {"w1": np.float32([3, 0, 0])}, {}):
        feed = {"x": normal(2, 4), **extra}
        assert_same(ours.run(None, feed), theirs.run(None, feed))


def test_the_options_of_onnxruntime_itself_are_taken():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = pipeline.InferenceSession(single_node("Neg", (1,)).SerializeToString(), options)
    assert session.run(None, {"x0": [2]})[0] == -2


def test_a_free_dimension_can_be_fixed():
    def inputs(ort):
        options = ort.SessionOptions()
        options.add_free_dimension_override_by_name("batch", 6)
        options.add_free_dimension_override_by_name("absent", 1)
        return described(ort.InferenceSession(scorer().SerializeToString(), options).get_inputs())

    assert inputs(pipeline) == inputs(onnxruntime)


def test_a_missing_provider_is_a_warning():
    for name in {"CUDAExecutionProvider", "CoreMLExecutionProvider"} - set(pipeline.get_available_providers()):
        with pytest.warns(UserWarning, match=f"{name} is not available"):
            session = pipeline.InferenceSession(scorer(), providers=[(name, {}), "CPUExecutionProvider"])
        assert session.get_providers() == ["CPUExecutionProvider"]


@pytest.mark.parametrize("providers", [[3], 3, [()], [(3, {})], [None]])
def test_what_is_no_provider_is_an_error(providers):
    with pytest.raises(PipelineError, match="a provider is a name"):
        pipeline.InferenceSession(scorer(), providers=providers)


def test_wrong_names_are_errors_that_list_the_right_ones():
    session = pipeline.InferenceSession(scorer())
    with pytest.raises(PipelineError, match=r'no output "y". It has: "t1", "t2"'):
        session.run(["y"], {"x": normal(1, 4)})
    with pytest.raises(PipelineError, match='"x"'):
        session.run(None, {"z": normal(1, 4)})


def test_arguments_in_the_wrong_place_are_errors():
    with pytest.raises(PipelineError, match="providers="):
        pipeline.InferenceSession(scorer(), ["CPUExecutionProvider"])
    with pytest.raises(PipelineError, match="a list of output names"):
        pipeline.InferenceSession(scorer()).run("t1", {"x": normal(1, 4)})


@pytest.mark.slow
def test_onnx_is_imported_only_when_it_is_needed():
    script = (
        "import sys, pipeline; pipeline.InferenceSession; assert not {'onnx', 'ml_dtypes'} & set(sys.modules);"
        "assert pipeline.backend.supports_device('CPU'); import pipeline.backend"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_dimension_with_a_range_is_described_as_open():
    session = pipeline.InferenceSession(scorer().SerializeToString(), dims={"batch": range(1, 9)})
    assert [each.shape[0] for each in (*session.get_inputs(), *session.get_outputs())] == ["batch"] * 3
