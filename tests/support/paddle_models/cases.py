"""Operators one by one, in static graphs. A group is one model, and each of its cases is one output."""

import numpy as np
import paddle
from paddle import nn
from paddle.base.layer_helper import LayerHelper
from paddle.nn import functional as F

IS_PADDLE_2 = paddle.__version__.startswith("2.")
INPUTS = {"x": ((None, 4, 7, None), (2, 4, 7, 6), "float32"), "ids": ((None, 3), (2, 3), "int64")}


def weights(*shape, low=-1.0):
    values = np.random.default_rng(shape).uniform(low, 1, shape).astype(np.float32)
    return paddle.create_parameter(shape, "float32", default_initializer=nn.initializer.Assign(values))


def last(x):
    return x.transpose([0, 2, 3, 1])


def whole(*values):
    return paddle.assign(np.array(values, np.int32))


def arithmetic(x, ids):
    x = x[:, :, 0, :3] * 3
    y, positive = weights(4, 1), x.abs() + 0.5
    for name in (
        *("relu", "relu6", "sigmoid", "hardswish", "hardsigmoid", "swish", "silu", "mish", "gelu", "elu", "selu"),
        *("celu", "leaky_relu", "softplus", "softsign", "log_sigmoid", "hardtanh", "softmax", "log_softmax"),
    ):
        yield name, getattr(F, name)(x)
    for name in ("exp", "tanh", "erf", "sin", "cos", "floor", "ceil", "sign", "square", "assign"):
        yield name, getattr(paddle, name)(x)
    for name in ("sqrt", "rsqrt", "log", "reciprocal"):
        yield name, getattr(paddle, name)(positive)
    for name in ("tan", "asin", "acos", "atan", "sinh", "cosh", "expm1", "log1p", "log2", "log10"):
        yield name, getattr(paddle, name)(1 / (positive + 1))
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
        yield name, getattr(paddle, name)(~ids, ids[:, :1])
    for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum", "remainder", "pow"):
        yield name, getattr(paddle, name)(positive, y)
    for name in ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"):
        yield name, getattr(paddle, name)(ids, ids[:, :1])
    for name in ("logical_and", "logical_or", "logical_xor"):
        yield name, getattr(paddle, name)(x > 0, y > 0)
    yield "logical_not of floats", paddle.logical_not(F.relu(x))
    yield "floor_divide", paddle.floor_divide(ids - 4, paddle.full([1], 3, "int64"))
    yield "integer remainder", paddle.remainder(ids - 4, paddle.full([1], 3, "int64"))
    yield "gelu by tanh", F.gelu(x, approximate=True)
    yield "leaky_relu with a slope", F.leaky_relu(x, 0.3)
    yield "softplus with a threshold", F.softplus(x, beta=2, threshold=1)
    yield "softmax of the middle", F.softmax(x, 1)
    yield "prelu by channel", F.prelu(x, weights(4))
    yield "prelu, channels last", F.prelu(x.transpose([0, 2, 1]), weights(4), "NLC")
    yield "prelu of one slope", F.prelu(x, weights(1))
    yield "scale", paddle.scale(x, 2.0, 3.0)
    yield "scale after the bias", paddle.scale(x, 2.0, 3.0, bias_after_scale=False)
    yield "scale by a tensor", paddle.scale(x, x.mean().reshape([1]), 1.0)
    yield "scale of integers", ids * 3 + 1
    yield "power", paddle.pow(positive, 1.5)
    yield "clip", paddle.clip(x, -1, 2)
    yield "clip by a tensor", paddle.clip(x, min=x.mean().reshape([1]))
    yield "dropout that scales in training", F.dropout(x, 0.25, training=False)
    yield "dropout that scales in inference", F.dropout(x, 0.25, training=False, mode="downscale_in_infer")
    yield "cast", x.astype("int32")
    yield "where", paddle.where(x > 0, x, positive)
    yield "add_n", paddle.add_n([x, positive, x])


def layers(x, ids):
    filters, spread = weights(2, 4, 3, 2), weights(4, 1, 3, 2)
    for padding in (1, [1, 0], [0, 1, 2, 1], "SAME", "VALID"):
        yield f"conv, padding {padding}", F.conv2d(x, filters, stride=2, padding=padding)
        yield f"transposed, padding {padding}", F.conv2d_transpose(x, spread, stride=2, padding=padding)
    yield "conv, dilated", F.conv2d(x, filters, weights(2), dilation=2)
    yield "conv, SAME and dilated", F.conv2d(x, filters, padding="SAME", dilation=2)
    yield "conv, grouped", F.conv2d(x, weights(2, 2, 3, 3), groups=2)
    yield "conv, depthwise", F.conv2d(x, weights(8, 1, 3, 3), stride=2, groups=4)
    yield "conv, channels last", F.conv2d(last(x), filters, weights(2), [2, 1], "SAME", data_format="NHWC")
    yield "conv1d", F.conv1d(x[:, :, 0], weights(2, 4, 3), weights(2), padding=1)
    yield "conv3d", F.conv3d(x.unsqueeze(1), weights(1, 1, 3, 3, 3), stride=2, padding=[1, 0, 1])
    yield "transposed in 3d", F.conv3d_transpose(x[:1, :2, :2].unsqueeze(1), weights(1, 1, 2, 2, 2), stride=[2, 1, 1])
    yield "transposed, output_padding", F.conv2d_transpose(x, spread, stride=2, output_padding=1, dilation=[1, 2])
    yield "transposed, output_size", F.conv2d_transpose(x[:, :, :2, :2], spread, stride=2, output_size=[6, 5])
    yield "transposed, depthwise", F.conv2d_transpose(x[:, :, :2], spread, stride=2, groups=4)
    yield "transposed, channels last", F.conv2d_transpose(last(x), spread, weights(1), data_format="NHWC")
    for padding in (1, [0, 1, 1, 0], "SAME", "VALID"):
        for ceil_mode in (False, True):
            geometry = {"kernel_size": 3, "stride": 2, "padding": padding, "ceil_mode": ceil_mode}
            if not (ceil_mode and padding == "VALID"):
                yield f"max pool, {geometry}", F.max_pool2d(x[:1, :1], **geometry)
                yield f"exclusive pool, {geometry}", F.avg_pool2d(x[:1, :1], **geometry)
                yield f"inclusive pool, {geometry}", F.avg_pool2d(x[:1, :1], exclusive=False, **geometry)
    yield "pool, channels last", F.max_pool2d(last(x), [3, 2], data_format="NHWC")
    yield "pool larger than the image", F.avg_pool2d(x, [8, 2])
    yield "adaptive maximum in 3d", F.adaptive_max_pool3d(x.unsqueeze(1), 2)
    yield "pool3d", F.avg_pool3d(x.unsqueeze(1), 2)
    for size in (1, [7, 3], [3, 4]):
        yield f"adaptive average to {size}", F.adaptive_avg_pool2d(x, size)
        yield f"adaptive maximum to {size}", F.adaptive_max_pool2d(x, size)
    yield "adaptive, channels last", F.adaptive_avg_pool2d(last(x), 2, "NHWC")
    small = x[:, :, :2, :2].reshape([-1, 4, 2, 2])
    statistics = [weights(4), weights(4, low=0.5), weights(4, low=0.1), weights(4, low=-2)]
    yield "batch norm", F.batch_norm(small, *statistics, epsilon=1e-3)
    yield "batch norm, channels last", F.batch_norm(last(small), *statistics, data_format="NHWC")
    yield "batch norm of a matrix", F.batch_norm(x[:, :, 0, 0], *statistics)
    yield "layer norm", F.layer_norm(small, [2, 2], weights(4), weights(4, low=0), 1e-3)
    yield "layer norm, only a bias", F.layer_norm(small, [2], None, weights(2))
    yield "group norm", nn.GroupNorm(2, 4, epsilon=1e-3, weight_attr=nn.initializer.Uniform())(small)
    yield "instance norm", F.instance_norm(small, weight=weights(4), bias=weights(4, low=0), eps=1e-3)
    yield "matmul, transposed", paddle.matmul(small, weights(3, 2), transpose_x=True, transpose_y=True)
    yield "matmul by a vector", paddle.matmul(small, weights(2))
    yield "bmm", paddle.bmm(small[0], small[1])
    yield "linear", F.linear(small, weights(2, 3), weights(3))
    yield "einsum", paddle.einsum("abij,abkj->aik", small, small)
    yield "embedding", F.embedding(ids, weights(8, 2))
    yield "embedding with padding", F.embedding(ids, weights(8, 2), padding_idx=0)


def resizing(x, ids):
    x = x[:1, :1]
    methods = [("nearest", False, 0), ("bicubic", False, 0), ("bicubic", True, 0)]
    for mode, corners, align in [*methods, ("bilinear", False, 0), ("bilinear", False, 1), ("bilinear", True, 0)]:
        for target in ({"size": [10, 4]}, {"scale_factor": [1.5, 0.7]}, {"size": [1, 8]}):
            y = F.interpolate(x, mode=mode, align_corners=corners, align_mode=align, **target)
            yield f"{mode}, corners {corners}, mode {align}, {target}", y
    yield "nearest, where float32 rounds down", F.interpolate(x[:, :, :2, :2], size=[82, 2])
    yield "to a tensor's size", F.interpolate(x, size=paddle.shape(x)[2:] + 2, mode="bilinear")
    yield "to a list of tensors", F.interpolate(x, size=[paddle.shape(x)[3], 4])
    yield "by a tensor", F.interpolate(x, scale_factor=paddle.full([1], 2.0))
    yield "channels last", F.interpolate(last(x), scale_factor=2, mode="bilinear", data_format="NHWC")
    yield "linear", F.interpolate(x[0], size=[9], mode="linear", data_format="NCW")
    volume = x[:, :, :3].unsqueeze(-1).tile([2])
    yield "trilinear", F.interpolate(volume, size=[2, 4, 3], mode="trilinear", data_format="NCDHW")
    yield "pixel shuffle", F.pixel_shuffle(paddle.concat([x * n for n in range(1, 9)], 1)[:, :, :2, :2], 2)


def movement(x, ids):
    x, width = x[:, :3, :2], paddle.shape(x)[3]
    yield "shape", paddle.shape(x)
    yield "reshape", x.reshape([0, -1, 3])
    yield "reshape by a list of tensors", x.reshape([width, -1])
    yield "reshape by a tensor", x.reshape(whole(4, -1))
    yield "flatten", x.flatten(1, 2)
    yield "squeeze", x[:1, :1].squeeze([0, 2])
    yield "squeeze all", x[:1, :1].squeeze()
    yield "unsqueeze in turn", x[0].unsqueeze([2, 0, -1])
    yield "transpose", x.transpose([3, 0, 2, 1])
    yield "concat", paddle.concat([x, x[:, :1]], 1)
    yield "concat along a tensor", paddle.concat([x, -x], whole(-1))
    yield "stack", paddle.stack([x[0], x[1]], -1)
    yield "unstack", paddle.unstack(x, 1)[2]
    yield "unbind", paddle.unbind(x, 2)[1]
    yield "split evenly", paddle.split(x, 3, 1)[1]
    yield "split by sizes", paddle.split(x, [1, -1], 1)[1]
    yield "slice", paddle.slice(x, [1, 3], [-2, 1], [100, -1])
    yield "slice by tensors", x[:, :, :, width - 4 : width - 1]
    yield "slice that drops axes", x[-1, :, 0]
    yield "slice of one element", x[1, 2, 0, 3]
    yield "strided slice", x[:, ::2, :, 1::3]
    yield "backward slice", x[:, ::-1, :, 4:0:-2]
    filled, patched = x * 2, x * 3
    filled = paddle.static.setitem(filled, (slice(None), slice(1, None), 0), 7.0)
    yield "set to a number", filled
    yield "set to a tensor", paddle.static.setitem(patched, (slice(None), 1, slice(None), slice(0, 6, 2)), weights(3))
    yield "backwards to -1", paddle.strided_slice(x, [1], [2], [-1], [-1])
    yield "channel_shuffle", F.channel_shuffle(x.reshape([2, 6, 1, -1]), 2)
    yield "numel", paddle.numel(x)
    yield "flip", x.flip([1, -1])
    yield "roll", x.roll([1, -2], [1, 3])
    yield "tile", x[0, 0].tile([2, 1, 2])
    yield "expand", x[0, :, :1, :1].expand([2, -1, 1, width])
    yield "expand_as", weights(3, 1, 1).expand_as(x)
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield f"pad, {mode}", F.pad(x[:1, :1], [2, 1, 0, 1], mode, 1.5)
    yield "pad, channels last", F.pad(x[:1], [1, 0, 0, 2], data_format="NHWC")
    yield "pad every axis", F.pad(x[0, 0], [1, 0, 0, 2], value=2.0)
    yield "full", paddle.full([width, 2], 2.5)
    yield "full of a tensor", paddle.full([2], x.mean())
    yield "full of -inf", paddle.full([2], -np.inf)
    yield "full of a large integer", paddle.full([1], 2**40 + 1, "int64")
    yield "full_like", paddle.full_like(x[0, 0], 3, "int32")
    yield "assign_value", paddle.assign(np.array([[1.5, 2], [3, 4]], np.float32)) * 2
    yield "arange", paddle.arange(1, width, 2, "int32")
    yield "gather", paddle.gather(x, ids[0] % 3, 1)
    yield "index_select", paddle.index_select(x, ids[1] % 6, -1)
    yield "gather_nd", paddle.gather_nd(x, ids % 2)
    yield "tril", paddle.tril(x[0], 1)
    yield "triu", paddle.triu(x[0], 2)
    for name in ("sum", "mean", "max", "min", "prod"):
        yield f"{name} of two axes", getattr(paddle, name)(x, [1, -2], keepdim=name == "max")
        yield f"{name} of all", getattr(paddle, name)(x[0, 0])
    yield "sum of bool", (x > 0).sum(1)
    yield "any", paddle.any(x > 1, 1)
    yield "all", paddle.all(x > -1, 1)
    yield "argmax", x.argmax(1)
    yield "argmin of all", x.argmin(dtype="int32")
    yield "cumsum", x.cumsum(1)
    yield "cumsum of all", x[0, 0].cumsum()
    yield from zip(("top values", "top places"), x.topk(2), strict=False)
    yield "normalize", F.normalize(x)


def raw(kind, inputs, results=("Out",), **attributes):
    """An operator that Paddle 2 still runs, in a form that its Python interface no longer writes."""
    helper = LayerHelper(kind)
    outputs = {name: helper.create_variable_for_type_inference("float32") for name in results}
    helper.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
    return outputs[results[0]]


def legacy(x, ids):
    x, shaped = x[:, :, :3, :2].reshape([2, 4, 3, 2]), ("Out", "XShape")
    yield "mul", raw("mul", {"X": x, "Y": weights(6, 5)}, x_num_col_dims=2)
    yield "mul by a cube", raw("mul", {"X": x, "Y": weights(4, 6, 2)}, y_num_col_dims=2)
    yield (
        "matmul with alpha",
        raw("matmul", {"X": x, "Y": weights(5, 3)}, transpose_X=True, transpose_Y=True, alpha=0.5),
    )
    for name in ("add", "sub", "mul", "div", "max", "min"):
        yield f"{name} at axis 1", raw(f"elementwise_{name}", {"X": x, "Y": weights(4, 3, low=0.5)}, axis=1)
    yield "sub of a larger one", raw("elementwise_sub", {"X": weights(4), "Y": x}, axis=1)
    yield "add at axis 0", raw("elementwise_add", {"X": x, "Y": weights(2)}, axis=0)
    yield "dropout by default", raw("dropout", {"X": x}, ("Out", "Mask"), dropout_prob=0.3, is_test=True)
    yield "global pool", raw("pool2d", {"X": x}, pooling_type="max", ksize=[1, 1], paddings=[1, 1], global_pooling=True)
    yield "mean", raw("mean", {"X": x})
    yield "fill_zeros_like", raw("fill_zeros_like", {"X": x})
    yield "flatten2", raw("flatten2", {"X": x}, shaped, axis=2)
    yield "lookup_table", raw("lookup_table", {"W": weights(8, 2), "Ids": ids.unsqueeze(-1)}, padding_idx=0)
    yield (
        "affine_channel",
        raw("affine_channel", {"X": x, "Scale": weights(4), "Bias": weights(4, low=0)}, data_layout="NCHW"),
    )
    yield "prelu by element", raw("prelu", {"X": x, "Alpha": weights(1, 4, 3, 2)}, mode="element")
    yield "shuffle_channel", raw("shuffle_channel", {"X": x}, group=2)
    like = {"shape": [3, -1], "value": 2.0, "dtype": 5, "output_dim_idx": 1}
    yield "batch size like", raw("fill_constant_batch_size_like", {"Input": x}, **like)
    for name in ("nearest", "bilinear"):
        yield f"{name}_interp", raw(f"{name}_interp", {"X": x}, interp_method=name, scale=2.5, align_corners=False)
        yield f"{name}_interp by corners", raw(f"{name}_interp", {"X": x}, interp_method=name, out_h=5, out_w=7)
    yield "expand", raw("expand", {"X": x}, expand_times=[1, 2, 1, 2])
    yield "top_k", raw("top_k", {"X": x}, ("Out", "Indices"), k=1)


GROUPS = [arithmetic, layers, resizing, movement, *[legacy] * IS_PADDLE_2]
