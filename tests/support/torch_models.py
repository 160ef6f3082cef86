"""Tiny seeded networks from transformers, and comparing a compiled module's results with its own."""

import pytest
import torch


def network(name):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    if name == "convolutional":
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1], num_labels=5)
        module = transformers.ResNetForImageClassification(config)
    elif name == "encoder":
        config = transformers.DistilBertConfig(vocab_size=50, n_layers=1, dim=32, n_heads=2, hidden_dim=48)
        module = transformers.DistilBertModel(config)
    else:
        config = transformers.GPT2Config(vocab_size=50, n_layer=2, n_embd=32, n_head=2, bos_token_id=0, eos_token_id=0)
        module = transformers.GPT2LMHeadModel(config)
    with torch.no_grad():
        for each in module.parameters():  # biases start at 0, and the rest too small for attention to matter
            each += 0.1 * torch.randn_like(each)
    return module.eval()


def calls(name):
    """At three sizes, a batch of 1 first."""
    if name == "convolutional":
        return [
            {"pixel_values": torch.randn(batch, 3, h, w)} for batch, h, w in [(1, 32, 32), (3, 40, 27), (2, 17, 64)]
        ]
    made = [{"input_ids": torch.randint(50, shape)} for shape in [(1, 7), (3, 20), (2, 1 if name == "decoder" else 5)]]
    for call in made if name == "encoder" else ():
        call["attention_mask"] = torch.ones_like(call["input_ids"])
        call["attention_mask"][-1, -2:] = 0
    if name == "decoder":  # a prompt is padded on the left, where a token sees no other
        for call, padding in zip(made, (0, 3, 0), strict=True):
            call["attention_mask"] = torch.ones_like(call["input_ids"])
            call["attention_mask"][-1, :padding] = 0
    return made


def assert_same(got, expected):
    """The same types all the way down, and tensors within 1e-4."""
    assert type(got) is type(expected)
    if isinstance(expected, torch.Tensor):
        torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-4)
    elif isinstance(expected, dict):
        assert list(got) == list(expected)
        assert_same(list(got.values()), list(expected.values()))
    elif isinstance(expected, list | tuple):
        for ours, theirs in zip(got, expected, strict=True):
            assert_same(ours, theirs)
    elif hasattr(expected, "__dict__") and not callable(expected):
        assert_same(vars(got), vars(expected))
    else:
        assert got == expected


class Function(torch.nn.Module):
    """A module whose `forward` is `function(self, ...)`, with these attributes."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.forward = function.__get__(self)
        for name, value in attributes.items():
            is_buffer = type(value) is torch.Tensor
            self.register_buffer(name, value) if is_buffer else setattr(self, name, value)
        self.eval()


def perceptron(seed=0):
    torch.manual_seed(seed)
    return torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.ReLU(), torch.nn.Linear(40, 8))
