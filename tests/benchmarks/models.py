"""Write the five benchmark models as ONNX files, each with a sample input beside it, and two at batch 8.

    pip install torch==2.13.0 transformers onnx onnxscript
    python tests/benchmarks/models.py FOLDER [NAME ...]

ResNet-50, ViT and MiniLM have their published weights. The other two get seeded weights and
calibrated batch norms: left at their initial values, activations shrink to nothing and any wrong
result passes a tolerance.
"""

import shutil
import sys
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


def calibrated(model: torch.nn.Module) -> torch.nn.Module:
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.5, 1.0)
            torch.nn.init.normal_(layer.bias, 0.5, 0.2)
    with torch.no_grad():
        model.train()(torch.randn(8, *IMAGE[1:]))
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


def image(batch: int = 1) -> dict[str, np.ndarray]:
    return {"pixel_values": np.random.default_rng(0).standard_normal((batch, *IMAGE[1:]), dtype=np.float32)}


def tokens(length: int = 128, batch: int = 1) -> dict[str, np.ndarray]:
    mask = np.ones((batch, length), np.int64)
    mask[:, -length // 8 :] = 0
    return {"input_ids": np.random.default_rng(0).integers(1000, 28000, mask.shape), "attention_mask": mask}


def resnet18(path: Path, batch: int = 1) -> None:
    config = hf.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000)
    export(calibrated(hf.ResNetForImageClassification(config)), path, image(batch))


def resnet50(path: Path) -> None:
    export(hf.ResNetForImageClassification.from_pretrained("microsoft/resnet-50"), path, image())


def mobilenetv2(path: Path) -> None:
    config = hf.MobileNetV2Config(num_labels=1000, tf_padding=False)
    export(calibrated(hf.MobileNetV2ForImageClassification(config)), path, image())


def vit(path: Path) -> None:
    """From PyTorch's current exporter, which keeps the weights in a second file."""
    export(hf.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"), path, image(), dynamo=True)


def minilm(path: Path, batch: int = 1) -> None:
    """The published file as it is: opset 11, symbolic batch and sequence length."""
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    np.savez(path.with_suffix(".npz"), **tokens(128, batch), token_type_ids=np.zeros((batch, 128), np.int64))


def resnet18_batch8(path: Path) -> None:
    resnet18(path, 8)


def minilm_batch8(path: Path) -> None:
    minilm(path, 8)


def main(writers: list) -> None:
    folder, names = Path(sys.argv[1]), sys.argv[2:]
    folder.mkdir(parents=True, exist_ok=True)
    for write in writers:
        if not names or write.__name__ in names:
            torch.manual_seed(0)
            write(folder / f"{write.__name__}.onnx")


if __name__ == "__main__":
    main([resnet18, resnet50, mobilenetv2, vit, minilm, resnet18_batch8, minilm_batch8])
