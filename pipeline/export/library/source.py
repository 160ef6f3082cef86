"""The C of a model's library: its header, and the tables that `runtime.c` reads."""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources

from pipeline.export.bundle import Bundle, Image, KernelCall
from stages.errors import quoted
from stages.ir.function import ALIGNMENT
from stages.ir.graph import TensorType
from stages.ir.scalar.index import round_up
from stages.ir.target import MAX_THREADS
from stages.run.executable import OUT_OF_RANGE

# Read on import, like the Python beside them: an upgrade may replace the files under a running process.
_FILES = {
    each.name: each.read_text() for each in resources.files(__package__).iterdir() if each.name[-2:] in (".c", ".h")
}

#: How every header begins.
MARK = b"/* Written by Tuneline"

_EBX, _ECX = 1, 2
_EXTENDED, _YMM, _ZMM = 0x80000001, 0x06, 0xE6
# By LLVM's name, the fields of `struct feature`.
_CPUID = {
    name: (leaf, word, bit, registers)
    for leaf, word, registers, bits in (
        (1, _ECX, 0, {"sse3": 0, "ssse3": 9, "cx16": 13, "sse4.1": 19, "sse4.2": 20}),
        (1, _ECX, 0, {"crc32": 20, "movbe": 22, "popcnt": 23}),
        (1, _ECX, _YMM, {"fma": 12, "xsave": 26, "avx": 28, "f16c": 29}),
        (7, _EBX, 0, {"bmi": 3, "bmi2": 8}),
        (7, _EBX, _YMM, {"avx2": 5}),
        (7, _EBX, _ZMM, {"avx512f": 16, "avx512dq": 17, "avx512cd": 28, "avx512bw": 30, "avx512vl": 31}),
        (_EXTENDED, _ECX, 0, {"sahf": 0, "lzcnt": 5}),
    )
    for name, bit in bits.items()
}


def _literal(text: str) -> str:
    """A C string in plain ASCII, which can also stand in a comment: it has no trigraph, and no star beside a slash."""
    return '"{}"'.format(
        re.sub(
            rb'(["\\?])|[^ -~]|\*(?=/)|(?<=/)\*',
            lambda found: b"\\" + (found[1] or b"%03o" % found[0][0]),
            text.encode(errors="backslashreplace"),
        ).decode()
    )


def _prefixed(text: str, prefix: str) -> str:
    """For text of ours, before any of the user's is put in."""
    return re.sub(r"\b(?:net|(TUNELINE_)?(NET))_", lambda m: f"{m[1] or ''}{prefix.upper() if m[2] else prefix}_", text)


def exports(prefix: str) -> list[str]:
    """The functions that the header declares."""
    return [f"{prefix}_{name}" for name in re.findall(r"\bnet_(\w+)\(", _FILES["net.h"])]


def suffix(object: int) -> str:
    """What makes the symbols of one of the bundle's objects differ from all the others'."""
    return f"_of_{object}"


def weight_offsets(bundle: Bundle) -> list[int]:
    """Where each begins, and then where the last ends."""
    sizes = (round_up(weight.nbytes, ALIGNMENT) for weight in bundle.weights)
    return list(itertools.accumulate(sizes, initial=0))


def _instructions(bundle: Bundle) -> str:
    return bundle.target.partition("/")[0]


def _inputs(bundle: Bundle, image: Image) -> dict[str, TensorType]:
    """All of the model's, so that each has the same index in every variant."""
    types = {**image.layout.inputs, **{name: TensorType.of(value) for name, value in image.values.items()}}
    return {name: types[name] for name in bundle.inputs}


def header(bundle: Bundle, prefix: str) -> str:
    """It begins with a list of the variants and their tensors."""
    lines = []
    for number, image in enumerate(bundle.images):
        lines += [" *", f" * variant {number}"]
        for kind, types in (("input", _inputs(bundle, image)), ("output", image.layout.outputs)):
            for index, (name, type) in enumerate(types.items()):
                fixed = ", with a fixed value" * (kind == "input" and name in image.values)
                lines.append(f" *   {kind} {index}: {_literal(name)}, {type}, {type.nbytes} bytes{fixed}")
    return string.Template(_prefixed(_FILES["net.h"], prefix)).substitute(
        name=_literal(bundle.name),
        instructions=_instructions(bundle),
        variants="\n".join(lines),
        inputs=len(bundle.inputs),
        outputs=len(bundle.outputs),
        count=len(bundle.images),
    )


def sources(bundle: Bundle, prefix: str) -> dict[str, str]:
    """By file name, `runtime.c` and all that it includes."""
    runtime, tables = _prefixed(_FILES["runtime.c"], prefix), "\n".join(_tables(bundle, prefix))
    return _FILES | {"net.h": header(bundle, prefix), "runtime.c": runtime, "tables.h": tables}


def _braced(fields: Iterable[object], between: str = ", ") -> str:
    return f"{{{between.join(map(str, fields))}}}"


def _array(type: str, items: Iterable[object], between: str = ", ") -> str:
    """An expression for a constant array's address. C has no empty array."""
    listed = list(items)
    return f"({type} const[]){_braced(listed, between)}" if listed else "NULL"


def _words(data: bytes) -> str:
    """The address of these bytes, aligned for any dtype."""
    return _array("uint64_t", (f"{int.from_bytes(data[at : at + 8], 'little')}u" for at in range(0, len(data) + 1, 8)))


def _symbol(call: KernelCall) -> str:
    return call.symbol + suffix(call.object)


def _tables(bundle: Bundle, prefix: str) -> Iterator[str]:
    offsets = weight_offsets(bundle)
    yield f"#define WEIGHT_BYTES {offsets[-1]}"
    yield f"#define MOST_THREADS {MAX_THREADS}"
    yield f'#define BAD_THREADS "threads must be from 1 to {MAX_THREADS}, or 0 for one on each usable core."'
    yield f"#define MOST_SLOTS {max(image.layout.slots for image in bundle.images)}"
    for symbol in dict.fromkeys(_symbol(call) for image in bundle.images for call in image.calls):
        yield f"int32_t {symbol}(void **buffers, void *scratch, int64_t thread, int64_t threads);"

    yield "static const struct feature features[] = {"
    for name in bundle.features:
        advice = "Compile the model on this machine, or for a target that it has."
        lacking = f"the model is code for {_instructions(bundle)}, and this processor lacks {name}. {advice}"
        yield _braced([*_CPUID[name], _literal(lacking)]) + ","
    yield "{0}};"

    variants = (_variant(bundle, image, offsets, prefix) for image in bundle.images)
    yield "static const struct variant variants[] = " + _braced(variants, ",\n") + ";\n"


def _variant(bundle: Bundle, image: Image, weight_offsets: Sequence[int], prefix: str) -> str:
    layout = image.layout
    places = {slot: ("IN_ARENA", offset) for slot, offset in layout.in_arena.items()}
    places |= {slot: ("IN_WEIGHTS", weight_offsets[number]) for slot, number in image.weights.items()}
    steps = (
        ", ".join([f"(uintptr_t){_symbol(call)}", *map(str, (len(call.slots), *call.slots))]) for call in image.calls
    )
    failures = (
        _array("const char *", (_literal(f"{origin} {OUT_OF_RANGE}") for origin in call.origins))
        for call in image.calls
    )
    fields = {
        "operands": _array("struct operand", _operands(_inputs(bundle, image), image, prefix), ",\n"),
        "places": _array("struct place", (_braced(places.get(slot, ("NOWHERE", 0))) for slot in range(layout.slots))),
        "slots": layout.slots,
        "scratch_offset": layout.scratch_offset,
        "shared_scratch": layout.shared_scratch,
        "thread_scratch": layout.thread_scratch,
        "is_parallel": int(layout.is_parallel),
        "steps": _array("uintptr_t", [max((len(call.slots) for call in image.calls), default=0), *steps, 0], ",\n"),
        "failures": _array("const char *const *", failures, ",\n"),
    }
    return _braced((f".{name} = {value}" for name, value in fields.items()), ",\n")


def _operands(inputs: Mapping[str, TensorType], image: Image, prefix: str) -> Iterator[str]:
    slots = {name: slot for slot, name in enumerate(image.layout.inputs)}
    for name, type in inputs.items():
        value = _words(image.values[name].tobytes()) if name in image.values else None
        conflict = "decides a shape, and is not the value that this variant was compiled for."
        yield _operand("input", name, type, slots.get(name, -1), value, conflict, prefix)
    for slot, (name, type) in enumerate(image.layout.outputs.items(), len(slots)):
        conflict = "overlaps an input or another output. Give it memory of its own."
        yield _operand("output", name, type, slot, None, conflict, prefix)


def _operand(kind: str, name: str, type: TensorType, slot: int, value: str | None, conflict: str, prefix: str) -> str:
    dtype, alignment = f"{prefix.upper()}_{type.dtype.name}", type.dtype.itemsize
    tensor = _literal(name), dtype, type.rank, _array("int64_t", type.shape), type.size, type.nbytes, value or "NULL"
    faults = f"is NULL, and must be {type}.", f"must be aligned to {alignment} bytes.", conflict
    return _braced(
        [_braced(tensor), alignment, slot, *(_literal(f"the {kind} {quoted(name)} {each}") for each in faults)]
    )
