"""`compile` and `tune` on PyTorch's modules and programs. The truth is what the module itself gives."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

import pipeline
from pipeline import PipelineError, SizeWarning, UnsupportedError
from tests.support.inline import inline_workers

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")

from tests.support.torch_models import Function, assert_same, calls, network, perceptron  # noqa: E402

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::stages.errors.SizeWarning")]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", ["convolutional", "encoder", "decoder"])
def test_a_network_from_transformers_serves_three_sizes_with_one_compile(name, tmp_path):
    module, made = network(name), calls(name)
    model = pipeline.compile(module, example=made[0])
    model.save(tmp_path / "net.tuneline")
    loaded = pipeline.load(tmp_path / "net.tuneline")
    for call in made:
        with torch.no_grad():
            expected = module(**call)
        assert_same(model(**call), expected)
        first = next(iter(expected))
        assert_same(torch.from_numpy(loaded.run(call)[first]), expected[first])
    assert model.prepared == []


@torch.no_grad()
def test_a_decoder_updates_the_cache_that_it_is_given():
    module, prompt = network("decoder"), torch.randint(50, (2, 5))
    model = pipeline.compile(module, example=(prompt,))
    ours, theirs = model(prompt).past_key_values, module(prompt).past_key_values
    with pytest.warns(SizeWarning, match="traced and compiled again"):
        for token in torch.randint(50, (3, 2, 1)):
            result = model(token, past_key_values=ours)
            assert result.past_key_values is ours
            assert_same(result, module(token, past_key_values=theirs))
    assert len(model._calls._others) == 1


@pytest.mark.parametrize("layer", ["attention", "recurrent"])
@torch.no_grad()
def test_pytorchs_own_layers_keep_their_batch_and_length_open(layer):
    is_recurrent = layer == "recurrent"
    module = (torch.nn.LSTM if is_recurrent else torch.nn.TransformerEncoderLayer)(8, 2, batch_first=True).eval()
    model = pipeline.compile(module, example=(torch.randn(1, 5, 8),))
    for x in (torch.randn(1, 5, 8), torch.randn(3, 7, 8)):
        assert_same(model(x), module(x))


@torch.no_grad()
def test_a_recurrent_layer_takes_its_state_and_stays_open_in_a_later_trace():
    def call(batch, length):
        return torch.randn(batch, length, 8), (torch.randn(2, batch, 4), torch.randn(2, batch, 4))

    module = torch.nn.LSTM(8, 4, batch_first=True, bidirectional=True).eval()
    model = pipeline.compile(module, example=call(1, 7))
    with pytest.warns(SizeWarning):  # PyTorch ties the first trace to a batch of 1
        for arguments in (call(1, 5), call(3, 9), call(2, 1)):
            assert_same(model(*arguments), module(*arguments))
    assert len(model._calls._others) == 1


@torch.no_grad()
def test_pytorchs_transformer_follows_a_mask_whether_or_not_it_is_causal():
    module = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 1).eval()
    model = pipeline.compile(module, example=(torch.randn(2, 5, 8), torch.ones(5, 5).triu(1).bool()))
    for mask in (torch.ones(5, 5).triu(1).bool(), torch.ones(7, 7).tril(-2).bool()):
        assert_same(model(x := torch.randn(3, len(mask), 8), mask), module(x, mask))


def test_a_query_that_sees_no_key_gives_zeros_at_any_rank():
    def forward(self, x, mask):
        attend, bias = torch.nn.functional.scaled_dot_product_attention, torch.where(mask, 0.5, -torch.inf)
        return attend(x, x, x, mask), attend(x, x, x, bias), attend(x[0], x[0], x[0], mask)

    module, call = Function(forward), (torch.randn(2, 3, 5, 8), torch.ones(5, 5).tril(-2).bool())
    assert_same(pipeline.compile(module, example=call)(*call), module(*call))


@dataclasses.dataclass
class Pair:
    first: object
    second: object


def test_arguments_and_results_keep_their_structure():
    def forward(self, x, extras, *, scale=1.0):
        y = x * scale + extras["bias"][0]
        return {"pair": Pair(y, [y, None]), "rows": x.shape[0], "best": y.max(1), "same": x, "label": "text"}

    module, x, extras = Function(forward), torch.randn(2, 3), {"bias": [torch.randn(3)]}
    model = pipeline.compile(module, example={"x": x, "extras": extras, "scale": 2.0})
    assert list(model.inputs) == ["x", "extras.bias.0"]
    x = torch.randn(3, 5).T
    assert_same(model(x, extras, scale=2.0), module(x, extras, scale=2.0))
    with pytest.warns(SizeWarning, match="other arguments"):
        assert_same(model(x, extras, scale=3.0), module(x, extras, scale=3.0))
    with pytest.raises(PipelineError, match="missing a required argument: 'extras'"):
        model(x)


def test_a_branch_on_a_size_is_followed_by_a_call_and_refused_by_a_saved_model(tmp_path):
    module = Function(lambda self, x: x + 1 if x.shape[1] > 4 else x - 1)
    model, short = pipeline.compile(module, example=(torch.randn(1, 6),)), torch.randn(2, 3)
    model.save(tmp_path / "net.tuneline")
    with pytest.warns(SizeWarning, match=r"x.shape\[1\]"):
        assert_same(model(short), short - 1)
    for each in (model, pipeline.load(tmp_path / "net.tuneline")):
        assert (each.run({"x": torch.zeros(2, 5)})["output"] == 1).all()
        with pytest.raises(PipelineError, match=r"x.shape\[1\]"):
            each.run({"x": short})


@pytest.mark.parametrize("rows", [(1, 3), (3, 1)])
@pytest.mark.parametrize(
    "forward", [lambda self, x: x.sum(1, True).squeeze(), lambda self, x: x * 2 if x.shape[0] > 1 else x]
)
def test_a_module_that_treats_a_size_of_one_apart_is_followed(forward, rows):
    module, (first, second) = Function(forward), (torch.randn(each, 4) for each in rows)
    model = pipeline.compile(module, example=first)
    assert_same(model(first), module(first))
    with pytest.warns(SizeWarning):
        assert_same(model(second), module(second))


def test_a_branch_on_sizes_within_one_of_pytorchs_operators_is_followed_or_refused():
    module, even, odd = torch.nn.AdaptiveAvgPool1d(2), torch.randn(2, 3, 4), torch.randn(2, 3, 5)
    with pytest.warns(SizeWarning):
        assert_same(pipeline.compile(module, example=even)(odd), module(odd))
    model = pipeline.compile(torch.export.export(module, (even,), dynamic_shapes=({2: torch.export.Dim.AUTO},)))
    assert_same(model(even), module(even))
    with pytest.raises(PipelineError, match="was exported for"):
        model(odd)


def test_one_tensor_given_twice_in_the_example_is_two_inputs():
    x, y = torch.randn(2, 2, 3)
    assert_same(pipeline.compile(Function(lambda self, a, b: a - 2 * b), example=(x, x))(x, y), x - 2 * y)


def test_a_write_to_an_input_reaches_the_callers_tensor():
    def forward(self, x, y):
        x[0].add_(1)
        return x * y

    example, x, y = torch.zeros(3, 2, 3)
    model = pipeline.compile(Function(forward), example=(example, y))
    model(x, y)
    assert (x.tolist(), example.any()) == ([[1, 1, 1], [0, 0, 0]], False)
    with pytest.raises(UnsupportedError, match="shares its memory"):
        model(x, x)


@torch.inference_mode()
def test_the_weights_are_those_at_the_time_of_compiling_also_in_a_copy_and_a_later_trace():
    module = Function(lambda self, x, by=1: self.net(x) * by, net=perceptron())
    model, x = pipeline.compile(module, example=(torch.randn(1, 24),)), torch.randn(5, 24)
    expected = module(x)
    for each in module.train().parameters():
        each.zero_()
    for each in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_same(each(x), expected)
    with pytest.warns(SizeWarning):
        assert_same(model(x, 2), 2 * expected)
        model.set("net.2.bias", model.get("net.2.bias") + 1)
        assert_same(model(x, 2), 2 * expected + 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tensors_are_not_copied_on_the_way_in_or_out(dtype, monkeypatch):
    x = torch.randn(4, 8, dtype=dtype)
    model, seen = pipeline.compile(Function(lambda self, x: x.abs()), example=(x,)), {}
    program = type(model._dispatch.for_inputs({"x": x})[0].program)
    run = program.run

    def watched(self, inputs):
        seen.update(inputs, **(outputs := run(self, inputs)))
        return outputs

    monkeypatch.setattr(program, "run", watched)
    assert_same(y := model(x), x.abs())
    assert [each.ctypes.data for each in seen.values()] == [x.data_ptr(), y.data_ptr()]


@pytest.mark.parametrize("is_converted", [False, True])
@torch.no_grad()
def test_an_exported_program_keeps_its_structure_and_its_limits(is_converted):
    module = Function(lambda self, x, *, shift: {"y": self.net(x) + shift, "none": None}, net=perceptron())
    rows = torch.export.Dim("rows", max=9)
    example, shift = (torch.randn(2, 24),), torch.randn(8)
    program = torch.export.export(module, example, {"shift": shift}, dynamic_shapes={"x": {0: rows}, "shift": None})
    model = pipeline.compile(torch.onnx.export(program, verbose=False) if is_converted else program)
    for x in (torch.randn(1, 24), torch.randn(9, 24)):
        assert_same(model(x, shift=shift), module(x, shift=shift))
    with pytest.raises(PipelineError, match=r"x.shape\[0\] <= 9"):
        model(torch.randn(10, 24), shift=shift)


def test_chosen_outputs_come_by_name():
    module, x = Function(lambda self, x: {"a": x + 1, "b": x + 2}), torch.randn(3)
    assert_same(pipeline.compile(module, example=x, outputs=["b"])(x), {"b": x + 2})


@pytest.mark.parametrize("layer", [torch.nn.Dropout(0.5), torch.nn.BatchNorm1d(4)], ids=["dropout", "batch_norm"])
def test_training_mode_is_refused_where_it_matters(layer):
    state = copy.deepcopy(layer.state_dict())
    with pytest.raises(UnsupportedError, match=r"training mode.*module\.eval\(\)"):
        pipeline.compile(layer, example=(torch.randn(3, 4),))
    assert_same(layer.state_dict(), state)


def test_a_gradient_is_refused_and_not_left_out():
    x = torch.randn(2, 24, requires_grad=True)
    y = pipeline.compile(perceptron(), example=(x,))(x)
    with pytest.raises(UnsupportedError, match="for inference"):
        (y.sum() + x.sum()).backward()


@pytest.mark.parametrize(
    ("module", "example", "problem"),
    [
        (perceptron(), None, r"example=\(x,\)"),
        (perceptron(), (torch.zeros(2, 5),), "cannot export Sequential"),
        (torch.nn.AvgPool2d(2, divisor_override=3), torch.ones(2, 4, 4), "ignores divisor_override="),
        (torch.nn.CrossEntropyLoss(label_smoothing=0.1), (torch.ones(2, 3), torch.tensor([0, 2])), "label_smoothing="),
        (Function(lambda self, x: x.multinomial(2)), torch.ones(2, 3), "ignores replacement=False"),
        (Function(lambda self, x: x if x.sum() > 0 else -x), torch.ones(3), 'backend="tuneline"'),
        (Function(lambda self, x: x + self.count.add_(1), count=torch.zeros(3)), torch.ones(3), 'changes "count"'),
    ],
)
def test_what_cannot_be_compiled_says_why(module, example, problem, capsys):
    with pytest.raises(PipelineError, match=problem):
        pipeline.compile(module, example=example)
    assert "def forward" not in capsys.readouterr().err


@pytest.mark.filterwarnings("error::stages.errors.TuningWarning")
@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"dims": {"batch": 2}},
        {"dims": {"batch": range(1, 9)}},
        {"samples": [(torch.ones(2, 24),), torch.ones(5, 24)]},
    ],
    ids=["example", "fixed", "range", "samples"],
)
async def test_compile_finds_what_tune_has_measured(sizes, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.tuning.adoption.confirmation._CONFIRMING_SECONDS", 0.05)
    module, log, x = perceptron(), tmp_path / "tuning.db", torch.randn(2, 24)
    await pipeline.tune(module, example=(torch.randn(4, 24),), log=log, trials=4, workers=inline_workers, **sizes)
    model = await pipeline.compile_async(module, example=(x,), log=log, strict=True, dims=sizes.get("dims"))
    np.testing.assert_allclose(model(x), module(x).detach(), atol=1e-5)
