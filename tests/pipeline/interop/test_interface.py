"""The same scripts on the stand-in and on the real ONNX Runtime."""

import json
import pickle
import queue
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as real
import pytest
from onnx import TensorProto, helper

import pipeline
from pipeline import PipelineError, UnsupportedError
from stages.run.cpu import POOL
from tests.support.kernels import normal


def model_of(nodes, inputs, outputs, opset=17):
    def declared(shapes):
        kinds = {"i": TensorProto.INT64}
        return [helper.make_tensor_value_info(name, kinds.get(name, 1), shape) for name, shape in shapes.items()]

    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("mine", 1)]
    graph = helper.make_graph(nodes, "graph", declared(inputs), declared(outputs))
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def unary(op, source="x", opset=17, **attributes):
    return model_of([helper.make_node(op, [source], ["y"], **attributes)], {"x": [2]}, {"y": [2]}, opset)


ADD = helper.make_node("Add", ["x", "y"], ["sum"])
MODEL = model_of(
    [ADD, helper.make_node("Gather", ["sum", "i"], ["row"])],
    {"x": ["a", 2], "y": ["b", 2], "i": [1]},
    {"sum": ["a", 2], "row": [1, 2]},
)
FEED = {"x": normal(3, 2), "y": normal(3, 2, seed=1), "i": np.int64([2])}


@pytest.fixture
def ours(replace):
    return replace()


def raised_by(script, ort):
    with pytest.raises(Exception) as caught:
        script(ort)
    return caught.value


def assert_raises_alike(script, ours):
    theirs, mine = type(raised_by(script, real)), raised_by(script, ours)
    expected = getattr(ours.capi.onnxruntime_pybind11_state, theirs.__name__, theirs)
    for each in (mine, pickle.loads(pickle.dumps(mine))):
        assert isinstance(each, expected)
        assert isinstance(each, PipelineError)
        assert str(each) == str(mine)


BAD_MODELS = {
    "no file": "absent.onnx",
    "a folder": str(Path(__file__).parent),
    "a file of text": __file__,
    "other bytes": b"no model at all",
    "no bytes": b"",
    "a number": 3,
    "an unknown operator": unary("Unheard"),
    "a custom operator": unary("Unheard", domain="mine"),
    "an undefined tensor": unary("Relu", "undefined"),
    "a future opset": unary("Relu", opset=99),
    "shapes that do not fit": model_of([ADD], {"x": [2], "y": [3]}, {"sum": [2]}),
}


@pytest.mark.parametrize("case", BAD_MODELS)
def test_a_bad_model_raises_what_onnxruntime_raises(ours, case):
    assert_raises_alike(lambda ort: ort.InferenceSession(BAD_MODELS[case]), ours)


def test_a_refusal_is_still_an_unsupported_error(ours):
    assert isinstance(raised_by(lambda ort: ort.InferenceSession(unary("Unheard")), ours), UnsupportedError)


def terminated(ort):
    options = ort.RunOptions()
    options.terminate = True
    return options


def bound(ort, session, **outputs):
    binding = session.io_binding()
    for name, array in FEED.items():
        binding.bind_cpu_input(name, array)
    for name, array in outputs.items():
        binding.bind_ortvalue_output(name, ort.OrtValue.ortvalue_from_numpy(array))
    return binding


MISTAKES = {
    "an input too many": lambda ort, s: s.run(None, FEED | {"z": normal(1)}),
    "an input too few": lambda ort, s: s.run(None, {"x": FEED["x"]}),
    "float64": lambda ort, s: s.run(None, FEED | {"x": np.ones((3, 2))}),
    "int32": lambda ort, s: s.run(None, FEED | {"i": np.int32([0])}),
    "the rank": lambda ort, s: s.run(None, FEED | {"x": normal(2)}),
    "a fixed size": lambda ort, s: s.run(None, FEED | {"x": normal(3, 3)}),
    "sizes that do not broadcast": lambda ort, s: s.run(None, FEED | {"x": normal(4, 2)}),
    "an index": lambda ort, s: s.run(None, FEED | {"i": np.int64([9])}),
    "an output": lambda ort, s: s.run(["z"], FEED),
    "a name for a list": lambda ort, s: s.run("sum", FEED),
    "terminate": lambda ort, s: s.run(None, FEED, terminated(ort)),
    "a run entry": lambda ort, s: ort.RunOptions().get_run_config_entry("absent"),
    "a session entry": lambda ort, s: ort.SessionOptions().get_session_config_entry("absent"),
    "binding no input": lambda ort, s: s.io_binding().bind_cpu_input("z", FEED["x"]),
    "binding no output": lambda ort, s: s.run_with_iobinding(bound(ort, s)),
    "binding an unknown output": lambda ort, s: s.run_with_iobinding(bound(ort, s, z=normal(1))),
    "binding another size": lambda ort, s: s.run_with_iobinding(bound(ort, s, sum=normal(5, 2))),
    "updating to another size": lambda ort, s: ort.OrtValue.ortvalue_from_numpy(normal(2)).update_inplace(normal(3)),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_bad_call_raises_what_onnxruntime_raises(ours, case):
    assert_raises_alike(lambda ort: MISTAKES[case](ort, ort.InferenceSession(MODEL)), ours)


def values(ort, session):
    wrapped = {name: ort.OrtValue.ortvalue_from_numpy(array.copy()) for name, array in FEED.items()}
    wrapped["x"].update_inplace(normal(3, 2, seed=2))
    outputs = session.run_with_ort_values(["row", "sum"], wrapped)
    empty = ort.OrtValue.ortvalue_from_shape_and_type([2, 0], np.int64)
    facts = "shape", "data_type", "element_type", "device_name", "is_tensor", "has_value", "tensor_size_in_bytes"
    described = [getattr(each, fact)() for each in (*outputs, empty) for fact in facts]
    return [each.numpy() for each in outputs], session.run(None, wrapped), described


def binding_by_address(ort, session):
    x, result = FEED["x"].copy(), np.zeros((3, 2), np.float32)
    binding = bound(ort, session)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("row")
    binding.bind_output("sum", "cpu", 0, TensorProto.FLOAT, result.shape, result.ctypes.data)
    seen = []
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        seen += [result.copy(), *binding.copy_outputs_to_cpu(), binding.get_outputs()[0].numpy().copy()]
    return seen


def binding_an_output_as_the_next_input(ort, session):
    binding = bound(ort, session)
    for _ in range(3):
        binding.clear_binding_outputs()
        binding.bind_output("sum")
        session.run_with_iobinding(binding)
        binding.bind_ortvalue_input("x", last := binding.get_outputs()[0])
    return last.numpy().copy()


def callbacks(ort, session):
    answers, seen = queue.Queue(), []
    for tag, feed in enumerate([FEED, FEED | {"x": normal(2)}]):
        session.run_async(None, feed, lambda *arguments: answers.put(arguments), tag)
        outputs, data, problem = answers.get(timeout=60)
        seen.append((outputs, data, bool(problem)))
    return seen


def entries(ort, session):
    options = ort.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    session.disable_fallback()
    return options.get_run_config_entry("memory.enable_memory_arena_shrinkage"), session.run(None, FEED, options)


def a_subclass(ort, session):
    class Mine(ort.InferenceSession):
        def __init__(self, model, **keywords):
            super().__init__(model, providers=["CPUExecutionProvider"], **keywords)

    mine = Mine(MODEL, disabled_optimizers=["ConstantFolding"])
    return mine.run(["row"], FEED), mine._providers, mine._provider_options, mine._model_path


def a_denotation(ort, session):
    model, options = onnx.load_from_string(MODEL), ort.SessionOptions()
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options.add_free_dimension_override_by_denotation("DATA_BATCH", 3)
    return [each.shape for each in ort.InferenceSession(model.SerializeToString(), options).get_inputs()]


def a_profile(ort, session):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, "mine"
    profiled = ort.InferenceSession(MODEL, options)
    for _ in range(3):
        profiled.run(None, FEED)
    assert profiled.get_profiling_start_time_ns() > 0
    path = profiled.end_profiling()
    events = json.loads(Path(path).read_text())
    kept = [(each["name"], sorted(each)) for each in events if each["name"] in ("model_run", "session_initialization")]
    return path[:5], kept, profiled.end_profiling(), session.end_profiling()


def an_optimised_file(ort, session):
    options = ort.SessionOptions()
    options.optimized_model_filepath = f"{id(ort)}.onnx"
    ort.InferenceSession(MODEL, options)
    return ort.InferenceSession(options.optimized_model_filepath).run(None, FEED)


@pytest.mark.parametrize(
    "script",
    [
        *(values, binding_by_address, binding_an_output_as_the_next_input, callbacks, entries),
        *(a_subclass, a_denotation, a_profile, an_optimised_file),
    ],
)
def test_a_script_gives_what_it_gives_on_onnxruntime(ours, script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine, theirs = (script(ort, ort.InferenceSession(MODEL)) for ort in (ours, real))
    np.testing.assert_equal(mine, theirs)


def test_terminate_ends_a_call_that_has_begun_and_leaves_the_session_usable(ours, monkeypatch):
    def value(name, kind):
        return helper.make_tensor_value_info(name, kind, [])

    inputs = [value("step", TensorProto.INT64), value("more", TensorProto.BOOL), value("before", 1)]
    nodes = [helper.make_node("Identity", ["more"], ["again"]), helper.make_node("Add", ["before", "x"], ["after"])]
    body = helper.make_graph(nodes, "body", inputs, [value("again", TensorProto.BOOL), value("after", 1)])
    loop = helper.make_node("Loop", ["i", "", "x"], ["y"], body=body)
    session, x = ours.InferenceSession(model_of([loop], {"i": [], "x": []}, {"y": []})), np.array(1, np.float32)
    options, answers, resume = ours.RunOptions(), queue.Queue(), POOL.resume

    def resume_and_terminate(*arguments):
        options.terminate = True
        return resume(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(POOL, "resume", resume_and_terminate)
        session.run_async(None, {"i": np.array(2**62), "x": x}, lambda *each: answers.put(each), None, options)
        assert "terminate" in answers.get(timeout=60)[2]
    options.terminate = False
    assert session.run(None, {"i": np.array(9999), "x": x}, options) == [10_000]


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_options_have_every_attribute_with_its_default(ours, kind):
    theirs, mine = getattr(real, kind)(), getattr(ours, kind)()
    for name in (name for name in vars(mine) if not name.startswith("_")):
        value = getattr(theirs, name)
        assert getattr(mine, name) == getattr(value, "value", value), name


def test_weights_from_outside_the_model_are_refused(ours):
    options = ours.SessionOptions()
    options.add_initializer("y", ours.OrtValue.ortvalue_from_numpy(FEED["y"]))
    with pytest.raises(UnsupportedError, match="add_initializer"):
        ours.InferenceSession(MODEL, options)


def test_a_seed_repeats_the_random_operators_of_later_sessions(ours, monkeypatch):
    monkeypatch.setattr("pipeline.interop.session.environment.defaults", {})
    drawn = []
    for seed in (1, 1, 2):
        ours.set_seed(seed)
        drawn += ours.InferenceSession(unary("RandomUniformLike")).run(None, {"x": normal(2)})
    assert drawn[0].tolist() == drawn[1].tolist() != drawn[2].tolist()


def test_a_session_takes_outputs():
    model = model_of([ADD, helper.make_node("Unheard", ["sum"], ["z"])], {"x": [3, 2], "y": [3, 2]}, {"z": [3, 2]})
    session = pipeline.InferenceSession(model, outputs=["sum"])
    assert [(each.name, each.shape) for each in session.get_outputs()] == [("sum", [3, 2])]
    np.testing.assert_equal(session.run(None, {"x": FEED["x"], "y": FEED["y"]}), [FEED["x"] + FEED["y"]])


def test_a_saved_model_keeps_the_metadata(tmp_path):
    model = onnx.load_from_string(MODEL)
    model.producer_name, model.doc_string, model.model_version = "maker", "about", 7
    helper.set_model_props(model, {"character": "a\n\u4e2d\n\U0001f600"})
    pipeline.compile(model).save(tmp_path / "first.tuneline")
    pipeline.load(tmp_path / "first.tuneline").save(tmp_path / "second.tuneline")
    mine = pipeline.InferenceSession(tmp_path / "second.tuneline").get_modelmeta()
    theirs = real.InferenceSession(model.SerializeToString()).get_modelmeta()
    assert vars(mine) == {name: getattr(theirs, name) for name in vars(mine)}
