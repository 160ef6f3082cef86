"""Write the five benchmark models as ONNX files, each with a sample input beside it, and two at batch 8.

    pip install torch==2.13.0 transformers onnx onnxscript
    python tests/benchmarks/models.py FOLDER [NAME ...] [--seeded [--small]]

ResNet-50, ViT and MiniLM have their published weights. The other two get seeded weights and
calibrated batch norms: left at their initial values, activations shrink to nothing and any wrong
result passes a tolerance.

With `--seeded`, all five have seeded weights and nothing is downloaded. `--small` shrinks their inputs too.
"""

import argparse
import shutil
import sys
import traceback
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from huggingface_hub import hf_hub_download

IMAGE = (1, 3, 224, 224)


class FirstOutput(torch.nn.Module):
    """A transformers model as a function from named tensors to one tensor."""

    def __init__(self, model: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.names, tensors, strict=True)))[0]


def calibrated(model: torch.nn.Module, size: int = IMAGE[-1]) -> torch.nn.Module:
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.5, 1.0)
            torch.nn.init.normal_(layer.bias, 0.5, 0.2)
    with torch.no_grad():
        model.train()(torch.randn(8, 3, size, size))
    return model


def export(model: torch.nn.Module, path: Path, feed: dict[str, np.ndarray], dynamo: bool = False) -> None:
    tensors = tuple(torch.from_numpy(value) for value in feed.values())
    torch.onnx.export(
        FirstOutput(model, list(feed)).eval(),
        tensors,
        str(path),
        input_names=list(feed),
        output_names=["output"],
        dynamo=dynamo,
        opset_version=None if dynamo else 17,
    )
    np.savez(path.with_suffix(".npz"), **feed)


def image(batch: int = 1, size: int = IMAGE[-1]) -> dict[str, np.ndarray]:
    return {"pixel_values": np.random.default_rng(0).standard_normal((batch, 3, size, size), dtype=np.float32)}


def tokens(length: int = 128, batch: int = 1) -> dict[str, np.ndarray]:
    mask = np.ones((batch, length), np.int64)
    mask[:, -length // 8 :] = 0
    return {"input_ids": np.random.default_rng(0).integers(1000, 28000, mask.shape), "attention_mask": mask}


def sentence(length: int = 128, batch: int = 1) -> dict[str, np.ndarray]:
    return tokens(length, batch) | {"token_type_ids": np.zeros((batch, length), np.int64)}


def seeded(name: str, small: bool = False) -> tuple[torch.nn.Module, dict[str, np.ndarray]]:
    """The architecture of a benchmark model, with the same weights at every call, and a sample input."""
    torch.manual_seed(0)
    size = 64 if small else IMAGE[-1]
    if name == "minilm":
        config = hf.BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
        return hf.BertModel(config, add_pooling_layer=False).eval(), sentence(16 if small else 128)
    if name == "vit":
        return hf.ViTForImageClassification(hf.ViTConfig(image_size=size, num_labels=1000)).eval(), image(1, size)
    if name == "mobilenetv2":
        model = hf.MobileNetV2ForImageClassification(hf.MobileNetV2Config(num_labels=1000, tf_padding=False))
    else:
        basic = {"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512]}
        config = hf.ResNetConfig(**{"resnet18": basic, "resnet50": {}}[name], num_labels=1000)
        model = hf.ResNetForImageClassification(config)
    return calibrated(model, size).eval(), image(1, size)


def seeded_writer(name: str, small: bool):
    def write(path: Path) -> None:
        model, feed = seeded(name, small)
        export(model, path, feed, dynamo=name == "vit")

    write.__name__ = name
    return write


def resnet18(path: Path, batch: int = 1) -> None:
    export(seeded("resnet18")[0], path, image(batch))


def resnet50(path: Path) -> None:
    export(hf.ResNetForImageClassification.from_pretrained("microsoft/resnet-50"), path, image())


def mobilenetv2(path: Path) -> None:
    export(seeded("mobilenetv2")[0], path, image())


def vit(path: Path) -> None:
    """From PyTorch's current exporter, which keeps the weights in a second file."""
    export(hf.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"), path, image(), dynamo=True)


def minilm(path: Path, batch: int = 1) -> None:
    """The published file as it is: opset 11, symbolic batch and sequence length."""
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    np.savez(path.with_suffix(".npz"), **sentence(128, batch))


def resnet18_batch8(path: Path) -> None:
    resnet18(path, 8)


def minilm_batch8(path: Path) -> None:
    minilm(path, 8)


def main(writers: list, arguments: list[str] | None = None) -> None:
    """A model that cannot be written does not keep the next from it."""
    folder, *names = arguments or sys.argv[1:]
    folder, failed = Path(folder), []
    folder.mkdir(parents=True, exist_ok=True)
    for write in writers:
        if not names or write.__name__ in names:
            torch.manual_seed(0)
            try:
                write(folder / f"{write.__name__}.onnx")
            except Exception:
                traceback.print_exc()
                failed.append(write.__name__)
    if failed:
        raise SystemExit(f"failed to write {', '.join(failed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeded", action="store_true")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    if options.small and not options.seeded:
        parser.error("--small needs --seeded.")
    if options.seeded:  # the slowest to write comes last
        writers = [
            seeded_writer(name, options.small) for name in ("resnet18", "resnet50", "mobilenetv2", "minilm", "vit")
        ]
    else:
        writers = [resnet18, resnet50, mobilenetv2, vit, minilm, resnet18_batch8, minilm_batch8]
    main(writers, [options.folder, *options.names])
