"""Write networks that are unlike the five benchmark models, at their usual sizes and with seeded weights.

    python tests/benchmarks/other_models.py FOLDER [NAME ...]

It needs what models.py needs.
"""

import numpy as np
import torch
import transformers as hf
from models import calibrated, export, image, main, tokens
from torch import nn


def layer(inputs, outputs, kernel=1, stride=1, groups=1, activation=nn.ReLU):
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


class Classifier(nn.Module):
    def __init__(self, layers, channels):
        super().__init__()
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))

    def forward(self, pixel_values):
        return (self.layers(pixel_values),)


class GroupedBottleneck(nn.Module):
    def __init__(self, inputs, width, stride):
        super().__init__()
        last = layer(width, 2 * width, activation=nn.Identity)
        self.main = nn.Sequential(layer(inputs, width), layer(width, width, 3, stride, groups=32), last)
        self.skip = nn.Identity() if inputs == 2 * width else layer(inputs, 2 * width, 1, stride, 1, nn.Identity)

    def forward(self, x):
        return (self.main(x) + self.skip(x)).relu()


class ShuffleUnit(nn.Module):
    def __init__(self, inputs, half, stride):
        super().__init__()
        seen = inputs if stride > 1 else half
        depthwise = layer(half, half, 3, stride, half, nn.Identity)
        self.main = nn.Sequential(layer(seen, half), depthwise, layer(half, half))
        self.side = nn.Sequential(layer(seen, seen, 3, 2, seen, nn.Identity), layer(seen, half)) if stride > 1 else None

    def forward(self, x):
        left, right = (self.side(x), x) if self.side else x.chunk(2, 1)
        both = torch.cat([left, self.main(right)], 1)
        batch, channels, height, width = both.shape
        return both.view(batch, 2, channels // 2, height, width).transpose(1, 2).reshape(both.shape)


class DenseUnit(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        last = nn.Conv2d(128, 32, 3, padding=1, bias=False)
        self.main = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(), layer(inputs, 128), last)

    def forward(self, x):
        return torch.cat([x, self.main(x)], 1)


def resnext50(path):
    """Groups of 4 to 32 channels."""
    layers, channels = [layer(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate((3, 4, 6, 3)):
        for number in range(depth):
            layers.append(GroupedBottleneck(channels, 128 << stage, 2 if stage and not number else 1))
            channels = 256 << stage
    export(calibrated(Classifier(layers, channels)), path, image())


def shufflenetv2(path):
    """58, 116 and 232 channels, split and shuffled in every unit."""
    layers, channels = [layer(3, 24, 3, 2), nn.MaxPool2d(3, 2, 1)], 24
    for half, depth in ((58, 4), (116, 8), (232, 4)):
        layers += [ShuffleUnit(channels, half, 1 if number else 2) for number in range(depth)]
        channels = 2 * half
    export(calibrated(Classifier([*layers, layer(channels, 1024)], 1024)), path, image())


def densenet121(path):
    """Concatenations, and batch norms before the convolutions."""
    layers, channels = [layer(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate((6, 12, 24, 16)):
        layers += [DenseUnit(channels + 32 * number) for number in range(depth)]
        channels += 32 * depth
        layers += [nn.BatchNorm2d(channels), nn.ReLU()]
        if stage < 3:
            layers += [nn.Conv2d(channels, channels := channels // 2, 1, bias=False), nn.AvgPool2d(2)]
    export(calibrated(Classifier(layers, channels)), path, image())


def regnety(path):
    """RegNetY-400MF: groups of 8 channels, and squeeze-and-excite."""
    config = hf.RegNetConfig(hidden_sizes=[48, 104, 208, 440], depths=[1, 3, 6, 6], groups_width=8, num_labels=1000)
    export(calibrated(hf.RegNetForImageClassification(config)), path, image())


def efficientnet(path):
    """B0: 3x3 and 5x5 depthwise kernels, swish, and squeeze-and-excite."""
    config = hf.EfficientNetConfig(width_coefficient=1.0, depth_coefficient=1.0, hidden_dim=1280, num_labels=1000)
    model = hf.EfficientNetForImageClassification(config)
    model.efficientnet.pooler = nn.AdaptiveAvgPool2d(1)  # OpenVINO refuses its own, whose window exceeds the image
    export(calibrated(model), path, image())


def convnext(path):
    """Tiny: 7x7 depthwise kernels, layer norms and GELU."""
    config = hf.ConvNextConfig(num_labels=1000, layer_scale_init_value=0.5)
    export(hf.ConvNextForImageClassification(config), path, image())


def swin(path):
    """Tiny: attention in shifted windows of 49."""
    export(hf.SwinForImageClassification(hf.SwinConfig(num_labels=1000, attn_implementation="eager")), path, image())


def distilbert(path):
    """At a length of 77."""
    export(hf.DistilBertModel(hf.DistilBertConfig()), path, tokens(77))


def whisper(path):
    """The encoder of Whisper tiny: attention over 1,500 positions."""
    feed = {"input_features": np.random.default_rng(0).standard_normal((1, 80, 3000), dtype=np.float32)}
    export(hf.WhisperModel(hf.WhisperConfig()).encoder, path, feed)


if __name__ == "__main__":
    main([resnext50, shufflenetv2, densenet121, regnety, efficientnet, convnext, swin, distilbert, whisper])
