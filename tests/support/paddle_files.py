"""The Paddle models that tests/support/paddle_models/write.py has written, and ways to edit and to damage them."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stages.create.frontends import open_model
from stages.create.frontends.paddle.protobuf import parsed
from stages.create.partition.tasks import plan_of
from stages.errors import PipelineError

FILES = Path(__file__).parent / "paddle_models" / "files"
SUFFIXES = {"protobuf": ".pdmodel", "json": ".json"}
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Recording:
    """What Paddle's predictor made of some inputs."""

    labels: dict  # by output, in the model's order
    runs: list  # of inputs and outputs

    @staticmethod
    def of(prefix):
        with np.load(f"{prefix}.npz") as archive:
            arrays = dict(archive)
        names = arrays["outputs"].tolist()

        def part(start):
            return {key.removeprefix(start): array for key, array in arrays.items() if key.startswith(start)}

        count = len({key.split("/")[0] for key in arrays if "/" in key})
        labels = dict(zip(names, arrays["labels"].tolist() or names, strict=True))
        return Recording(labels, [(part(f"{run}/in/"), part(f"{run}/out/")) for run in range(count)])

    def assert_matched_by(self, run):
        for inputs, expected in self.runs:
            outputs = run(inputs)
            assert list(outputs) == list(self.labels)
            wrong = [label for name, label in self.labels.items() if not _agree(outputs[name], expected[name])]
            assert not wrong, wrong


def _agree(ours, theirs):
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    return np.allclose(ours, theirs, rtol=0, atol=TOLERANCE) if ours.dtype.kind == "f" else np.array_equal(ours, theirs)


def operations_of(document):
    return document["program"]["regions"][0]["blocks"][0]["ops"]


ODD_INTEGERS = (0, 1, -1, 2, 3, -2, 5, 7, 64, 100_000, 2**31 - 1, -(2**31))
ODD_VALUES = (*ODD_INTEGERS, 2**63, 10**400, 0.5, 1e300, math.nan, None, True, "", "SAME", "NHWC", "\ud800", [], {})


def mutated(data, random):
    """Cut, with bytes changed, or still well-formed and with a field changed, which gets further."""
    place, kind = random.randrange(len(data) or 1), random.randrange(8)
    if kind == 0:
        return data[:place]
    if kind == 1:
        return data[:place] + data[place + random.randrange(1, 64) :]
    if kind > 2:
        try:
            return (_mutated_json if data.startswith(b"{") else _mutated_protobuf)(data, random)
        except Exception:  # it is not well-formed, or the field cannot hold the value
            pass
    return data[:place] + random.choice([b"\xff" * 8, b"\0", b"\x7f", random.randbytes(2)]) + data[place + 1 :]


def _mutated_json(data, random):
    document, places = json.loads(data), []
    pending = [random.choice([op for op in operations_of(document) if op["#"] != "p" or random.random() < 0.1])]
    for holder in pending:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            if key != "OA":
                places += [(holder, key)] * (4 if key in ("D", "%") else 1)
                pending += [holder[key]] * isinstance(holder[key], dict | list)
    holder, key = random.choice(places)
    if random.random() < 0.15:
        del holder[key]
    else:
        holder[key] = random.choice(ODD_INTEGERS if random.random() < 0.6 else ODD_VALUES)
    return json.dumps(document).encode()


def _mutated_protobuf(data, random):
    program, places = parsed("Program", data), []
    block = program.blocks[0]
    pending = [random.choice(block.ops if random.random() < 0.8 else block.vars)]
    for message in pending:
        for field, value in message.ListFields():
            places += [(message, field.name)] * (1 if field.name in ("name", "type") else 4)
            if field.message_type:
                pending += [value] if hasattr(value, "ListFields") else value
    message, name = random.choice(places)
    old = getattr(message, name)
    is_list = hasattr(old, "append")
    names = [each.name for each in block.vars] + [each.type for each in block.ops] + [b"", b"\xff", b"SAME", b"NHWC"]
    new = random.choice(names if isinstance(old[0] if is_list else old, bytes) else ODD_INTEGERS)
    if not is_list:
        setattr(message, name, new)
    elif random.random() < 0.3:
        del old[random.randrange(len(old))]
    else:
        old[random.randrange(len(old))] = new
    return program.SerializeToString()


def single_outputs(path):
    """A small program for each output of a large one."""
    data = path.read_bytes()
    if path.suffix == ".json":
        document = json.loads(data)
        ops = list(operations_of(document))
        for fetch in (op for op in ops if op["#"] == "1.fetch"):
            needed, kept = {fetch["I"][0]["%"]}, [fetch]
            for op in reversed(ops):
                if op["#"] == "p" or any(each["%"] in needed for each in op["O"]):
                    needed.update(each["%"] for each in op.get("I", ()))
                    kept.append(op)
            operations_of(document)[:] = kept[::-1]
            yield json.dumps(document).encode()
        return
    whole = parsed("Program", data).blocks[0]
    for fetch in (op for op in whole.ops if op.type == b"fetch"):
        needed, kept, program = set(fetch.inputs[0].tensors), [fetch], parsed("Program", b"")
        for op in reversed(whole.ops):
            if op.type != b"fetch" and any(name in needed for slot in op.outputs for name in slot.tensors):
                needed.update(name for slot in op.inputs for name in slot.tensors)
                kept.append(op)
        program.blocks.add(
            ops=kept[::-1], vars=[each for each in whole.vars if each.persistable or each.name in needed]
        )
        yield program.SerializeToString()


def becomes_a_model(folder, program, parameters):
    """Whether these files become tasks. Any exception but a PipelineError escapes."""
    path = folder / ("model.json" if program.startswith(b"{") else "model.pdmodel")
    path.write_bytes(program)
    path.with_suffix(".pdiparams").write_bytes(parameters)
    try:
        blueprint = open_model(path)
        shapes = {
            name: tuple((6 if axis else 2) if size is None else size for axis, size in enumerate(each.shape))
            for name, each in blueprint.inputs.items()
        }
        plan_of(blueprint.graph(shapes, {}))
    except PipelineError:
        return False
    return True
