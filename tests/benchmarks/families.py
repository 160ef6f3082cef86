"""Small seeded networks of many families, as both of PyTorch's exporters write them, against ONNX Runtime.

    python tests/benchmarks/families.py export FOLDER [PATTERN]    # needs torch, transformers and onnxscript
    python tests/benchmarks/families.py check FOLDER [PATTERN]     # needs tuneline and onnxruntime

`check` also takes the folder that models.py wrote. Text models keep their length open, and one Computation runs them
at several.
"""

import argparse
import os
import re
import time
from pathlib import Path

import numpy as np

TOLERANCE = 1e-4  # of the largest output
LENGTHS = (1, 7)  # besides the sample's own

SIZES = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 80}
TEXT = {"vocab_size": 100, "max_position_embeddings": 40, **SIZES}
DECODER = {"use_cache": False, "bos_token_id": 1, "eos_token_id": 2}
EAGER = {"attn_implementation": "eager"}  # the newer exporter fails on the default of Swin and T5
STAGES = {"hidden_sizes": [16, 24, 40, 56], "depths": [1, 2, 1, 1]}
IMAGE, TOKENS = {"pixel_values": (1, 3, 64, 64)}, {"input_ids": (2, 19), "attention_mask": (2, 19)}

# The class in transformers, its configuration, and the shapes of its inputs.
FAMILIES = {
    "convnext": ("ConvNextForImageClassification", {**STAGES, "num_labels": 10}, IMAGE),
    "convnextv2": ("ConvNextV2Model", STAGES, IMAGE),
    "efficientnet": (
        "EfficientNetModel",
        {"width_coefficient": 0.25, "depth_coefficient": 0.3, "hidden_dim": 320, "image_size": 64},
        IMAGE,
    ),
    "regnet": ("RegNetModel", {**STAGES, "embedding_size": 16, "groups_width": 8}, IMAGE),
    "mobilenet": ("MobileNetV1Model", {"depth_multiplier": 0.25}, IMAGE),
    "unet": (None, {}, IMAGE),
    "segformer": (
        "SegformerForSemanticSegmentation",
        {**STAGES, "depths": [1] * 4, "num_attention_heads": [1, 2, 4, 4], "decoder_hidden_size": 24, "num_labels": 5},
        IMAGE,
    ),
    "swin": (
        "SwinModel",
        {"image_size": 64, "embed_dim": 16, "depths": [2, 2], "num_heads": [2, 4], "window_size": 4, **EAGER},
        IMAGE,
    ),
    "bert": ("BertModel", TEXT, TOKENS),
    "distilbert": ("DistilBertModel", {"vocab_size": 100, "dim": 48, "n_layers": 2, "hidden_dim": 80}, TOKENS),
    "roberta": ("RobertaModel", TEXT, TOKENS),
    "t5": (
        "T5EncoderModel",
        {"vocab_size": 100, "d_model": 48, "d_kv": 8, "d_ff": 80, "num_layers": 2, **EAGER},
        TOKENS,
    ),
    "whisper": (
        "models.whisper.modeling_whisper.WhisperEncoder",
        {"d_model": 48, "encoder_layers": 2, "encoder_ffn_dim": 80, "num_mel_bins": 16, "max_source_positions": 25},
        {"input_features": (1, 16, 50)},
    ),
    "gpt2": ("GPT2LMHeadModel", {"vocab_size": 100, "n_embd": 48, "n_layer": 2, "n_head": 4, **DECODER}, TOKENS),
    "llama": ("LlamaForCausalLM", {**TEXT, **DECODER, "num_key_value_heads": 2}, TOKENS),
}


def sample(shapes):
    random = np.random.default_rng(0)
    if "input_ids" not in shapes:
        return {name: random.standard_normal(shape, dtype=np.float32) for name, shape in shapes.items()}
    mask = np.ones(shapes["attention_mask"], np.int64)
    mask[-1, -4:] = 0
    return {"input_ids": random.integers(3, 100, shapes["input_ids"]), "attention_mask": mask}


def unet():
    import torch
    from torch import nn

    def block(inputs, outputs, norm, activation):
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect"), norm, activation)

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.top = block(3, 8, nn.BatchNorm2d(8), nn.Hardswish())
            self.middle = block(8, 16, nn.GroupNorm(4, 16), nn.SiLU())
            self.bottom = block(16, 24, nn.InstanceNorm2d(24, affine=True), nn.PReLU(24))
            self.grow = nn.ConvTranspose2d(24, 16, 2, stride=2)
            self.join = block(32, 8, nn.BatchNorm2d(8), nn.LeakyReLU())
            self.head = nn.Conv2d(16, 3, 1)

        def forward(self, pixel_values):
            top = self.top(pixel_values)
            middle = self.middle(nn.functional.max_pool2d(top, 2))
            x = self.join(torch.cat([self.grow(self.bottom(nn.functional.avg_pool2d(middle, 2))), middle], 1))
            return (self.head(torch.cat([nn.functional.interpolate(x, scale_factor=2, mode="bilinear"), top], 1)),)

    return UNet()


def seeded(name, feed):
    """With activations of order 1 throughout. At the usual initial values a wrong layer hides under the tolerance."""
    import operator

    import torch
    import transformers

    torch.manual_seed(0)
    path, settings, _ = FAMILIES[name]
    kind = path and operator.attrgetter(path)(transformers)
    model = kind(kind.config_class(**settings)) if kind else unet()
    with torch.no_grad():
        for key, each in model.named_parameters():
            if each.ndim > 1:
                each.normal_(0, each[0].numel() ** -0.5)
            else:
                each.normal_(0 if key.endswith("bias") else 0.8, 0.1)
        if norms := [each for each in model.eval().modules() if isinstance(each, torch.nn.BatchNorm2d)]:
            for norm in norms:
                norm.train().momentum = 1.0
            model(**{key: torch.randn(8, *each.shape[1:]) for key, each in feed.items()})
    return model.eval()


def export(folder, pattern):
    import torch
    from models import FirstOutput

    folder.mkdir(parents=True, exist_ok=True)
    for exporter in ("script", "dynamo", "dynamo23"):
        for name, (_, _, shapes) in FAMILIES.items():
            path, feed = folder / f"{name}-{exporter}.onnx", sample(shapes)
            if not re.search(pattern, path.stem):
                continue
            axes = {0: "batch", 1: "length"} if "input_ids" in feed else {}
            dynamo = {"dynamo": True, "verbose": False, "dynamic_shapes": ((axes,) * len(feed),)}
            options = {
                "script": {"dynamo": False, "opset_version": 17, "dynamic_axes": dict.fromkeys(feed, axes)},
                "dynamo": dynamo,
                "dynamo23": {**dynamo, "opset_version": 23, "optimize": False},  # with Attention and sequences
            }[exporter]
            model, tensors = FirstOutput(seeded(name, feed), list(feed)), tuple(map(torch.from_numpy, feed.values()))
            try:
                torch.onnx.export(model.eval(), tensors, str(path), input_names=list(feed), **options)
            except Exception as error:
                print(f"{path.stem}: PyTorch cannot export it: {error}", flush=True)
                continue
            np.savez(path.with_suffix(".npz"), **feed)


def difference(path):
    """The worst over all lengths, as a fraction of the largest output."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    import pipeline

    onnxruntime.set_default_logger_severity(3)
    peer, model = onnxruntime.InferenceSession(path), pipeline.compile(path)
    feeds = [dict(np.load(path.with_suffix(".npz")))]
    if "input_ids" in feeds[0]:
        feeds += [{name: each[:1, :length].copy() for name, each in feeds[0].items()} for length in LENGTHS]
    errors = []
    for feed in feeds:
        for ours, theirs in zip(model.run(feed).values(), peer.run(None, feed), strict=True):
            assert ours.shape == theirs.shape
            errors.append(np.abs(ours - theirs).max() / np.abs(theirs).max())
    return np.max(errors)


def check(folder, pattern):
    import pipeline

    failures = 0
    for path in sorted(folder.glob("*.npz")):
        if re.search(pattern, path.stem):
            start = time.perf_counter()
            try:
                error = difference(path.with_suffix(".onnx"))
                good, report = error <= TOLERANCE, f"{error:.1e}"
            except pipeline.PipelineError as error:
                good, report = False, str(error)
            failures += not good
            print(
                f"{path.stem:22}{'ok' if good else 'FAILED':8}{time.perf_counter() - start:5.1f} s  {report}",
                flush=True,
            )
    return bool(failures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["export", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    arguments = parser.parse_args()
    raise SystemExit({"export": export, "check": check}[arguments.command](arguments.folder, arguments.pattern))
