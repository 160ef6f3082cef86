"""Write Paddle models, each with sample inputs and what Paddle's predictor makes of them.

    python tests/support/paddle_models/write.py                    the small files that are kept beside this script
    python tests/support/paddle_models/write.py FOLDER [NAME ...]  large networks, for the benchmarks

Run it once with paddlepaddle 2.6 and once with 3.x, each in an environment of its own with setuptools.
"""

import shutil
import sys
from pathlib import Path

import cases
import networks
import numpy as np
import paddle
from paddle import inference, nn, static

FORMAT, SUFFIX = ("protobuf", ".pdmodel") if cases.IS_PADDLE_2 else ("json", ".json")
RANDOM = np.random.default_rng(0)


def sample(shape, dtype):
    if dtype != "int64":
        return RANDOM.standard_normal(shape).astype(dtype)
    ids = RANDOM.integers(1, 8, shape)
    ids[0, -1] = 0  # padding
    return ids


def record(prefix, feeds, labels=()):
    """The predictor runs the program as it is written: its own rewrites have faults of their own."""
    if cases.IS_PADDLE_2:
        forget_call_stacks(Path(f"{prefix}{SUFFIX}"))
    config = inference.Config(f"{prefix}{SUFFIX}", f"{prefix}.pdiparams")
    config.switch_ir_optim(False)
    config.disable_glog_info()
    config.disable_mkldnn()
    predictor, arrays = inference.create_predictor(config), {"labels": np.array(labels, str)}
    arrays["outputs"] = np.array(predictor.get_output_names())
    for run, feed in enumerate(feeds):
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(feed[name])
            arrays[f"{run}/in/{name}"] = feed[name]
        predictor.run()
        for name in predictor.get_output_names():
            arrays[f"{run}/out/{name}"] = predictor.get_output_handle(name).copy_to_cpu()
    np.savez_compressed(f"{prefix}.npz", **arrays)
    Path(f"{prefix}.pdiparams.info").unlink(missing_ok=True)


def calibrate(network, feed):
    """As initialised, activations vanish or explode, biases are 0 and norms do nothing, so little could go wrong."""

    def draw(parameter, low, high):
        parameter.set_value(RANDOM.uniform(low, high, parameter.shape).astype(np.float32))

    def rescale(layer, inputs, output):
        """By the size of its output here, so that the next layer gets values of order 1."""
        size = float(output.square().mean().sqrt())
        for parameter in layer.parameters():
            parameter.set_value(parameter / size)
        return output / size

    hooks = []
    for layer in network.sublayers():
        if hasattr(layer, "_variance"):
            draw(layer._mean, -0.3, 0.3)
            draw(layer._variance, 0.5, 1.5)
        if hasattr(layer, "_variance") or isinstance(layer, nn.LayerNorm):
            draw(layer.weight, 0.5, 1.5)
            draw(layer.bias, -0.3, 0.3)
        elif isinstance(layer, nn.Conv2D | nn.Conv2DTranspose | nn.Linear):
            if layer.bias is not None:
                draw(layer.bias, -0.05, 0.05)
            hooks.append(layer.register_forward_post_hook(rescale))
    with paddle.no_grad():
        network(*map(paddle.to_tensor, feed.values()))
    for hook in hooks:
        hook.remove()


def write_network(prefix, make):
    paddle.seed(0)
    with paddle.utils.unique_name.guard():
        network, specs, runs = make()
        dtypes = {spec.name: "int64" if spec.dtype == paddle.int64 else "float32" for spec in specs}
        feeds = [{name: sample(shape, dtypes[name]) for name, shape in zip(dtypes, run, strict=True)} for run in runs]
        network.eval()
        calibrate(network, feeds[0])
        paddle.jit.save(network, str(prefix), specs)
    record(prefix, feeds)


def write_group(prefix, group):
    paddle.seed(0)
    executor = static.Executor(paddle.CPUPlace())
    with static.program_guard(static.Program(), static.Program()), paddle.utils.unique_name.guard():
        inputs = [static.data(name, declared, dtype) for name, (declared, _, dtype) in cases.INPUTS.items()]
        outputs = dict(group(*inputs))
        # Paddle wants a parameter file, and a use for every input.
        outputs["every input"] = cases.weights(1) * inputs[0].mean() * inputs[1].astype("float32")
        executor.run(static.default_startup_program())
        # Paddle 1 wrote every attribute, even those that only training or oneDNN reads.
        clip_extra = group is not cases.legacy
        static.save_inference_model(str(prefix), inputs, [*outputs.values()], executor, clip_extra=clip_extra)
    feed = {name: sample(shape, dtype) for name, (_, shape, dtype) in cases.INPUTS.items()}
    record(prefix, [feed], [*outputs])


def forget_call_stacks(path):
    """They are most of the file, and hold the paths of whoever wrote it."""
    program = paddle.base.core.ProgramDesc(path.read_bytes())
    for number in range(program.block(0).op_size()):
        if (operation := program.block(0).op(number)).has_attr("op_callstack"):
            operation._set_attr("op_callstack", [""])
    program.flush()
    path.write_bytes(program.serialize_to_string())


def write_old_layouts(prefix, folder):
    executor = static.Executor(paddle.CPUPlace())
    program, _, _ = static.load_inference_model(str(prefix), executor)
    variables = [each for each in program.list_vars() if each.persistable and each.name not in ("feed", "fetch")]
    for name, filename in (("combined", "params"), ("separate", None)):
        static.save_vars(executor, str(folder / name), program, variables, filename=filename)
        shutil.copyfile(f"{prefix}.pdmodel", folder / name / "__model__")


def write_small(folder):
    for name, make in networks.SMALL.items():
        write_network(folder / FORMAT / name, make)
    paddle.enable_static()
    if cases.IS_PADDLE_2:
        write_old_layouts(folder / FORMAT / "tiny", folder)
    for group in cases.GROUPS:
        write_group(folder / FORMAT / group.__name__, group)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        write_small(Path(__file__).parent / "files")
    else:
        for name in sys.argv[2:] or networks.LARGE:
            write_network(Path(sys.argv[1], FORMAT, name), networks.LARGE[name])
