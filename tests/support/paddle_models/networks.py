"""Whole networks, as Paddle layers. Each entry gives the layer, its inputs' declarations and the shapes to try."""

import paddle
from paddle import nn
from paddle.nn import functional as F
from paddle.static import InputSpec
from paddle.vision import models


def conv_norm(inputs, outputs, kernel, stride=1, groups=1, activation=nn.ReLU):
    convolution = nn.Conv2D(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias_attr=False)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), *([activation()] if activation else []))


class Tiny(nn.Layer):
    """Two inputs and two outputs, neither in the order of their names, and over ten parameters of one shape."""

    def __init__(self):
        super().__init__()
        self.stem = conv_norm(3, 4, 3, 2)
        self.layers = nn.LayerList([nn.Linear(4, 4, bias_attr=False) for _ in range(11)])

    def forward(self, image, gain):
        features = self.stem(image)
        x = features.reshape([paddle.shape(image)[0], 4, -1]).mean(-1) * gain
        for layer in self.layers:
            x = x + 0.3 * layer(x)
        return F.softmax(x), features


class Excitation(nn.Layer):
    def __init__(self, channels):
        super().__init__()
        self.down, self.up = nn.Conv2D(channels, channels // 4, 1), nn.Conv2D(channels // 4, channels, 1)

    def forward(self, x):
        return x * F.hardsigmoid(self.up(F.relu(self.down(F.adaptive_avg_pool2d(x, 1)))), slope=0.2, offset=0.5)


def separable(inputs, outputs, stride):
    depthwise = conv_norm(inputs, inputs, 3, stride, inputs, nn.Hardswish)
    return nn.Sequential(depthwise, Excitation(inputs), conv_norm(inputs, outputs, 1, activation=nn.Hardswish))


class Detector(nn.Layer):
    """Text detection by differentiable binarisation: a feature pyramid, and a head of transposed convolutions."""

    def __init__(self, width):
        super().__init__()
        self.stem = conv_norm(3, width, 3, 2, activation=nn.Hardswish)
        self.stages = nn.LayerList([separable(width * (n + 1), width * (n + 2), 2) for n in range(4)])
        self.lateral = nn.LayerList([nn.Conv2D(width * (n + 2), 2 * width, 1, bias_attr=False) for n in range(4)])
        self.smooth = nn.LayerList([nn.Conv2D(2 * width, width // 2, 3, padding=1) for _ in range(4)])
        self.head = nn.Sequential(
            conv_norm(2 * width, width, 3),
            nn.Conv2DTranspose(width, width, 2, 2),
            nn.BatchNorm(width, act="relu"),
            nn.Conv2DTranspose(width, 1, 2, 2),
            nn.Sigmoid(),
        )

    def forward(self, x):
        x, levels = self.stem(x), []
        for n in range(4):
            x = self.stages[n](x)
            levels.append(self.lateral[n](x))
        for n in (2, 1, 0):
            levels[n] = levels[n] + F.upsample(levels[n + 1], scale_factor=2, mode="nearest", align_mode=1)
        maps = [F.upsample(self.smooth[n](levels[n]), scale_factor=2**n, mode="nearest") for n in (3, 2, 1, 0)]
        return self.head(paddle.concat(maps, axis=1))


class Recurrent(nn.Layer):
    def __init__(self, width):
        super().__init__()
        self.lstm = nn.LSTM(width, width // 2, num_layers=2, direction="bidirectional")

    def forward(self, x):
        return self.lstm(x.squeeze(2).transpose([0, 2, 1]))[0]


class Mixing(nn.Layer):
    """SVTR's global mixing, between convolutions."""

    def __init__(self, width):
        super().__init__()
        self.width, self.norms = width, nn.LayerList([nn.LayerNorm(width, epsilon=1e-6) for _ in range(2)])
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.Swish(), nn.Dropout(0.1), nn.Linear(2 * width, width))
        self.merge = conv_norm(2 * width, width, 3, activation=nn.Swish)

    def forward(self, x):
        _, channels, height, width = x.shape
        z = x.flatten(2).transpose([0, 2, 1])
        qkv = self.qkv(self.norms[0](z)).reshape([0, -1, 3, 2, self.width // 2]).transpose([2, 0, 3, 1, 4])
        q, k, v = qkv[0] * (self.width // 2) ** -0.5, qkv[1], qkv[2]
        mixed = F.softmax(q.matmul(k.transpose([0, 1, 3, 2]))).matmul(v)
        z = z + self.project(mixed.transpose([0, 2, 1, 3]).reshape([0, -1, self.width]))
        z = (z + self.mlp(self.norms[1](z))).reshape([0, height, width, channels]).transpose([0, 3, 1, 2])
        return self.merge(paddle.concat([x, z], axis=1)).squeeze(2).transpose([0, 2, 1])


def recogniser(neck, width):
    """Lines of text, 32 pixels high, to a distribution over characters for every fourth column."""
    return nn.Sequential(
        conv_norm(3, width, 3, 2, activation=nn.Hardswish),
        separable(width, width, (2, 1)),
        separable(width, 2 * width, (2, 1)),
        separable(2 * width, 2 * width, (2, 1)),
        nn.MaxPool2D(2, 2),
        neck(2 * width),
        nn.Linear(2 * width, 11),
        nn.Softmax(),
    )


class Encoder(nn.Layer):
    def __init__(self, width, heads, depth):
        super().__init__()
        self.words, self.places = nn.Embedding(50, width, padding_idx=0), nn.Embedding(64, width)
        layer = nn.TransformerEncoderLayer(width, heads, 2 * width, activation="gelu")
        self.encoder = nn.TransformerEncoder(layer, depth)

    def forward(self, ids):
        x = self.words(ids) + self.places(paddle.arange(paddle.shape(ids)[1], dtype="int64"))
        return self.encoder(x, (ids != 0).unsqueeze([1, 2]))


class Cells(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(2, 3, num_layers=2, direction="bidirectional")
        self.gru = nn.GRU(2, 3, direction="bidirectional")
        self.rnn = nn.SimpleRNN(3, 3, activation="relu")

    def forward(self, x):
        y, (h, c) = self.lstm(x)
        shortened, last = self.gru(x, sequence_length=paddle.to_tensor([3, 2], "int32"))
        return y, h, c, shortened, last, self.rnn(y[:, :, :3], h[:1])[0]


class Blocks(nn.Layer):
    """The stem and a block of a ResNet, one of a MobileNetV2, a convolution with a bias, and a classifier."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(conv_norm(3, 8, 3, 2), nn.MaxPool2D(3, 2, 1))
        self.basic = models.resnet.BasicBlock(8, 8)
        self.inverted = models.mobilenetv2.InvertedResidual(8, 8, 1, 2)
        self.head = nn.Sequential(
            nn.Conv2D(8, 12, 1), nn.Hardswish(), nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Dropout(), nn.Linear(12, 5)
        )

    def forward(self, x):
        return self.head(self.inverted(self.basic(self.stem(x))))


def classifier(make, side, is_open=False):
    spec = InputSpec([None, 3, None, None] if is_open else [None, 3, side, side], "float32", "image")
    return lambda: (make(), [spec], [[(2, 3, side, side)]])


def reader(make, height, widths):
    spec = InputSpec([None, 3, height, None], "float32", "x")
    return lambda: (make(), [spec], [[(1, 3, height or 64, width)] for width in widths])


def encoder(*sizes):
    return lambda: (Encoder(*sizes), [InputSpec([None, None], "int64", "ids")], [[(2, 7)], [(1, 24)]])


def tiny():
    specs = [InputSpec([None, 3, 8, None], "float32", "image"), InputSpec([None, 4], "float32", "gain")]
    return Tiny(), specs, [[(2, 3, 8, 10), (2, 4)], [(1, 3, 8, 5), (1, 4)]]


SMALL = {
    "tiny": tiny,
    "encoder": encoder(8, 2, 1),
    "blocks": classifier(Blocks, 16),
    "cells": lambda: (Cells(), [InputSpec([2, None, 2], "float32", "x")], [[(2, 3, 2)]]),
}
LARGE = {
    "lenet": lambda: (models.LeNet(), [InputSpec([None, 1, 28, 28], "float32", "image")], [[(2, 1, 28, 28)]]),
    "alexnet": classifier(models.alexnet, 224),
    "vgg11": classifier(lambda: models.vgg11(batch_norm=True), 64),
    "resnet18": classifier(models.resnet18, 64, is_open=True),
    "resnext50_32x4d": classifier(models.resnext50_32x4d, 64),
    "wide_resnet50_2": classifier(models.wide_resnet50_2, 64),
    "mobilenet_v1": classifier(models.mobilenet_v1, 64),
    "mobilenet_v2": classifier(models.mobilenet_v2, 64, is_open=True),
    "mobilenet_v3_small": classifier(models.mobilenet_v3_small, 64),
    "densenet121": classifier(models.densenet121, 64),
    "googlenet": classifier(models.googlenet, 224),
    "inception_v3": classifier(models.inception_v3, 107),
    "shufflenet_v2_swish": classifier(models.shufflenet_v2_swish, 64),
    "squeezenet1_1": classifier(models.squeezenet1_1, 64),
    "transformer": encoder(64, 4, 2),
    "text_detection": reader(lambda: Detector(8), None, (64, 96, 160)),
    "text_recognition_crnn": reader(lambda: recogniser(Recurrent, 16), 32, (48, 100, 320)),
    "text_recognition_svtr": reader(lambda: recogniser(Mixing, 16), 32, (48, 100, 320)),
}
