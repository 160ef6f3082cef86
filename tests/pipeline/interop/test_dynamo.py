"""`torch.compile` with our back end. The truth is what the module itself gives."""

import copy
import gc
import weakref

import pytest

from pipeline import UnsupportedError

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")

from tests.support.torch_models import Function, assert_same, calls, network, perceptron  # noqa: E402

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::stages.errors.SizeWarning")]


@pytest.fixture(autouse=True)
def _afresh():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture
def compiles(monkeypatch):
    """A weak reference to the code of each model that the back end compiles, with its keywords."""
    from pipeline.interop import dynamo

    made, compile = [], dynamo.compile

    def watched(model, **keywords):
        made.append((weakref.ref((result := compile(model, **keywords))._specialisations), keywords))
        return result

    monkeypatch.setattr(dynamo, "compile", watched)
    return made


def compiled(module, **keywords):
    return torch.compile(module, backend="tuneline", **keywords)


@pytest.mark.parametrize("name", ["convolutional", "encoder", "decoder"])
@torch.no_grad()
def test_a_network_from_transformers_follows_three_sizes(name, compiles):
    model = compiled(module := network(name))
    for call in calls(name):
        assert_same(model(**call), module(**call))
    assert compiles


@torch.no_grad()
def test_a_decoder_generates_the_same_tokens(compiles):
    module, prompt = network("decoder"), torch.randint(1, 50, (1, 5))
    keywords = {"max_new_tokens": 8, "min_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    expected = module.generate(prompt, **keywords)
    module.forward = compiled(module.forward)
    assert_same(module.generate(prompt, **keywords), expected)
    assert 0 < len(compiles) <= 3  # the prompt, the first token, and all later ones


@torch.no_grad()
def test_open_sizes_are_compiled_once_with_the_weights_as_constants(compiles):
    model = compiled(module := perceptron(), dynamic=True, options={"threads": 1})
    for rows in (2, 9, 33):
        assert_same(model(x := torch.randn(24, rows).T.contiguous()), module(x))
    ((code, keywords),) = compiles
    assert (len(code().inputs), len(code().blueprint.parameters), keywords) == (1, 4, {"threads": 1})


def test_a_branch_on_sizes_within_one_of_pytorchs_operators_is_followed():
    model = compiled(module := torch.nn.AdaptiveAvgPool1d(2), dynamic=True)
    for x in (torch.randn(2, 3, 4), torch.randn(2, 3, 5)):
        assert_same(model(x), module(x))


def test_weights_are_followed_however_they_change(compiles):
    model, x = compiled(module := perceptron()), torch.randn(3, 24)

    def step():
        module(x).sum().backward()
        torch.optim.Adam(module.parameters(), lr=0.1, fused=True).step()

    changes = [
        lambda: None,
        lambda: module[0].weight.detach()[7, 3].add_(5),
        lambda: module.load_state_dict(perceptron(1).state_dict()),
        step,
        lambda: module[2].weight.data.mul_(2),
        lambda: module[0].weight.data[5, 2].add_(5),
        lambda: module[2].weight.detach().numpy()[3, 7:8].fill(9),
        lambda: setattr(module[2].bias, "data", torch.randn(8)),
    ]
    for change in changes:
        change()
        assert_same(model(x), module(x))
    assert len(compiles) == 1
    module.load_state_dict(perceptron(2).state_dict(), assign=True)
    assert_same(model(x), module(x))


def test_one_element_of_a_large_weight_is_followed_in_inference_mode():
    with torch.inference_mode():
        model, x = compiled(module := torch.nn.Linear(256, 256)), torch.ones(2, 256)
        apply = compiled(lambda x: module(x) + 1)
        for row in (100, 101, 0):
            module.weight[row, 77] += 5
            assert_same((model(x), apply(x)), (module(x), module(x) + 1))


@pytest.mark.parametrize("norm_first", [False, True])
@torch.no_grad()
def test_the_fused_operators_of_pytorchs_transformer_layers_are_compiled(norm_first, compiles):
    activation = "gelu" if norm_first else "relu"
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, activation=activation, batch_first=True, norm_first=norm_first)
    for each in layer.eval().parameters():
        each += 0.2 * torch.randn_like(each)

    def function(x, mask, padding):
        layers = layer(x), layer(x, mask), layer(x, None, padding), layer(x, mask, padding)
        return *layers, layer.self_attn(x, x, x, padding, average_attn_weights=norm_first)

    call = torch.randn(3, 5, 8), torch.ones(5, 5).triu(1).bool(), torch.arange(5) >= torch.tensor([[5], [2], [4]])
    assert_same(compiled(function)(*call), function(*call))
    assert len(compiles) == 1


def test_modules_that_share_a_graph_keep_their_own_weights_for_as_long_as_they_live(compiles):
    with torch.inference_mode():
        modules, x = [perceptron(0), perceptron(1)], torch.randn(3, 24)
        apply = compiled(lambda module, x: module(x))
        for at in (0, 1, 0, 1):
            assert_same(apply(modules[at], x), modules[at](x))
    modules.pop()
    gc.collect()
    assert [code() is None for code, _ in compiles] == [False, True]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_writes_and_views_hold_across_graph_breaks(mode):
    @torch.compiler.disable
    def write(row, column):
        row.add_(1)
        column.zero_()

    def forward(self, x):
        self.count.add_(1)
        x.mul_(2)
        row, y = x[1], self.net(x) + self.count
        column = y[:, 0]
        write(row, column)
        return (y if y.sum() > 0 else -y), x.shape[0] + 1

    module = Function(forward, net=perceptron(), count=torch.zeros(8))
    twin = Function(forward, net=perceptron(), count=torch.zeros(8))
    model = compiled(twin)
    for rows in (3, 3, 5):
        with mode():
            ours = (theirs := torch.randn(24, rows).T).clone()
            assert_same((model(ours), ours, twin.count), (module(theirs), theirs, module.count))


@torch.no_grad()
def test_python_numbers_that_vary_are_followed():
    def function(x, start, scale):
        return x[start:] * scale + start

    model, x = compiled(function), torch.randn(9, 4)
    for start, scale in [(2, 0.5), (3, 1.5), (5, 1.5), (4, 2.5)]:
        assert_same(model(x, start, scale), function(x, start, scale))


def test_a_result_that_needs_a_gradient_refuses_it():
    module = Function(lambda self, x, total: (self.net(x), x + 1, total.add_(self.net(x))), net=perceptron())
    tracked, plain, total = compiled(module)(torch.randn(3, 24), torch.zeros(3, 8))
    assert not plain.requires_grad
    for each in (tracked, total):
        with pytest.raises(UnsupportedError, match="for inference"):
            each.sum().backward()


@torch.no_grad()
def test_training_mode_is_refused_and_leaves_the_module_as_it_was():
    module, x = torch.nn.Sequential(torch.nn.BatchNorm1d(4), torch.nn.Dropout()).eval(), torch.randn(3, 4)
    model, state = compiled(module), copy.deepcopy(module.state_dict())
    assert_same(model(x), module(x))
    with pytest.raises(UnsupportedError, match="training mode"):
        model.train()(x)
    assert_same(module.state_dict(), state)


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match=r'no option "thread"\. It has: "threads"'):
        compiled(perceptron(), options={"thread": 1})(torch.randn(3, 24))
