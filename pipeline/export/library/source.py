"""The C of a model's library: its header, and the tables that `runtime.c` reads."""

from __future__ import annotations

import itertools
import math
import re
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from typing import NamedTuple

from pipeline.export.bundle import Bundle, Image, KernelCall, OpenImage
from stages.errors import quoted
from stages.ir.dtypes import DType
from stages.ir.function import ALIGNMENT, Extension
from stages.ir.graph import TensorType
from stages.ir.scalar.index import LARGEST_SYMBOL, round_up
from stages.ir.target import MAX_THREADS, short_name
from stages.run.control import LateOutput
from stages.run.cpu import words_of
from stages.run.device import Jump
from stages.run.executable import OUT_OF_RANGE
from stages.run.open_executable import HEAD

# Read on import, like the Python beside them: an upgrade may replace the files under a running process.
_FILES = {
    each.name: each.read_text() for each in resources.files(__package__).iterdir() if each.name[-2:] in (".c", ".h")
}

#: How every header begins.
MARK = b"/* Written by Tuneline"

_FROM_DATA = ", of a size that data decides"
_USUAL_RANK = 8  # so that `net_shape` is the same for nearly all models

_EAX, _EBX, _ECX = 0, 1, 2
_EXTENDED, _YMM, _ZMM = 0x80000001, 0x06, 0xE6
# By LLVM's name, where `struct feature` looks for it.
_FEATURES = {
    name: (leaf, subleaf, word, bit, registers)
    for leaf, subleaf, word, registers, bits in (
        (1, 0, _ECX, 0, {"sse3": 0, "ssse3": 9, "cx16": 13, "sse4.1": 19, "sse4.2": 20}),
        (1, 0, _ECX, 0, {"crc32": 20, "movbe": 22, "popcnt": 23}),
        (1, 0, _ECX, _YMM, {"fma": 12, "xsave": 26, "avx": 28, "f16c": 29}),
        (7, 0, _EBX, 0, {"bmi": 3, "bmi2": 8}),
        (7, 0, _EBX, _YMM, {"avx2": 5}),
        (7, 0, _EBX, _ZMM, {"avx512f": 16, "avx512dq": 17, "avx512cd": 28, "avx512bw": 30, "avx512vl": 31}),
        (7, 0, _ECX, _ZMM, {"avx512vnni": 11}),
        (7, 1, _EAX, _YMM, {"avxvnni": 4}),
        (7, 1, _EAX, _ZMM, {"avx512bf16": 5}),
        (_EXTENDED, 0, _ECX, 0, {"sahf": 0, "lzcnt": 5}),
        (0, 0, 0, 0, {"dotprod": 20}),  # AArch64 has only the bit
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
    """The least target that has all which the code uses."""
    return short_name(bundle.target.partition("/")[0].removeprefix("cpu:"), bundle.features)


def _inputs(bundle: Bundle, image: Image) -> dict[str, TensorType]:
    """All of the model's, so that each has the same index in every variant."""
    types = image.inputs
    return {name: types[name] for name in bundle.inputs}


def _late(image: Image | OpenImage) -> Mapping[str, LateOutput]:
    return image.layout.control.late if image.layout.control else {}


class _Port(NamedTuple):
    """An input or an output. What may differ between calls is -1, or None for a whole shape."""

    kind: str
    name: str
    dtype: DType
    shape: tuple[int, ...] | None

    def __str__(self) -> str:
        return f"{self.dtype}[{'x'.join(str(size) if size >= 0 else '?' for size in self.shape or ())}]"


def _ports(bundle: Bundle, image: Image | OpenImage) -> list[_Port]:
    if isinstance(image, Image):
        ports = [_Port("input", name, type.dtype, type.shape) for name, type in _inputs(bundle, image).items()]
        for name, type in image.layout.outputs.items():
            words = _late(image)[name].words if name in _late(image) else {}
            shape = tuple(-1 if axis in words else size for axis, size in enumerate(type.shape))
            ports.append(_Port("output", name, type.dtype, shape))
        return ports
    return [
        _Port(
            "input", name, dtype, tuple(dim if isinstance(dim, int) else -1 for dim in bundle.inputs[name].shape or ())
        )
        for name, (_, dtype) in image.layout.inputs.items()
    ] + [_Port("output", name, dtype, (-1,) * rank) for name, (rank, dtype) in image.layout.outputs.items()]


def _declared(bundle: Bundle) -> Iterator[_Port]:
    """What all images agree on."""
    for ports in zip(*(_ports(bundle, image) for image in bundle.all_images), strict=True):
        shapes = [each.shape or () for each in ports]
        shape = tuple(sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*shapes, strict=False))
        yield ports[0]._replace(shape=shape if len(set(map(len, shapes))) == 1 else None)


def _scalars(bundle: Bundle) -> tuple[str, ...]:
    return bundle.open_images[0].layout.scalars if bundle.open_images else ()


def _open_listing(bundle: Bundle) -> Iterator[str]:
    yield from (" *", " * any sizes")
    for index, (name, each) in enumerate(bundle.inputs.items()):
        shape = ", ".join(
            str(dim) if isinstance(dim, int) else _literal(dim) if dim else "?" for dim in each.shape or ()
        )
        deciding = ", whose value decides a shape" * (name in _scalars(bundle))
        yield f" *   input {index}: {_literal(name)}, {each.dtype}[{shape}]{deciding}"
    for index, (name, (rank, dtype)) in enumerate(bundle.open_images[0].layout.outputs.items()):
        late = _FROM_DATA * any(name in _late(image) for image in bundle.open_images)
        yield f" *   output {index}: {_literal(name)}, {dtype}[{', '.join('?' * rank)}]{late}"


def _listing(bundle: Bundle, image: Image) -> Iterator[str]:
    for kind, ports in itertools.groupby(_ports(bundle, image), lambda port: port.kind):
        for index, port in enumerate(ports):
            shape, fixed = port.shape or (), ", with a fixed value" * (kind == "input" and port.name in image.values)
            size = _FROM_DATA if -1 in shape else f", {math.prod(shape) * port.dtype.itemsize} bytes"
            yield f" *   {kind} {index}: {_literal(port.name)}, {port}{size}{fixed}"


def header(bundle: Bundle, prefix: str) -> str:
    """It begins with a list of the tensors: for any sizes, and of each variant."""
    lines = [f" * It is not exact: {_literal(str(bundle.precision))}."] * bool(bundle.precision)
    lines += _open_listing(bundle) if bundle.open_images else []
    outputs = (each for image in bundle.all_images for each in _ports(bundle, image) if each.kind == "output")
    count = len(bundle.variants)
    for number, image in enumerate(bundle.images):
        lines += " *", f" * variant {number}" if number < count else " * other values", *_listing(bundle, image)
    return string.Template(_prefixed(_FILES["net.h"], prefix)).substitute(
        name=_literal(bundle.name),
        instructions=_instructions(bundle),
        variants="\n".join(lines),
        inputs=len(bundle.inputs),
        outputs=len(bundle.outputs),
        count=count,
        is_late=int(any(map(_late, bundle.all_images))),
        is_open=int(bool(bundle.open_images)),
        rank=max([_USUAL_RANK, *(len(each.shape or ()) for each in outputs)]),
    )


def sources(bundle: Bundle, prefix: str) -> dict[str, str]:
    """By file name, `runtime.c` and all that it includes."""
    prefixed = {name: _prefixed(text, prefix) for name, text in _FILES.items()}
    return prefixed | {"net.h": header(bundle, prefix), "tables.h": "\n".join(_tables(bundle, prefix))}


def _braced(fields: Iterable[object], between: str = ", ") -> str:
    return f"{{{between.join(map(str, fields))}}}"


def _array(type: str, items: Iterable[object], between: str = ", ") -> str:
    """An expression for a constant array's address. C has no empty array."""
    listed = list(items)
    return f"({type} const[]){_braced(listed, between)}" if listed else "NULL"


def _words(data: bytes) -> str:
    """The address of these bytes, aligned for any dtype."""
    return _array("uint64_t", (f"{int.from_bytes(data[at : at + 8], 'little')}u" for at in range(0, len(data) + 1, 8)))


def _features(bundle: Bundle) -> Iterator[str]:
    """Extensions come last, since their self-checks need the rest."""
    checks = {each.name: Extension.symbol_of(each.name) for each in bundle.extensions}
    yield from (f"int32_t {symbol}(void);" for symbol in checks.values())
    yield "static const struct feature features[] = {"
    for name in bundle.features:
        advice = "Compile the model on this machine, or for a target that it has."
        lacking = f"the model is code for {_instructions(bundle)}, and this processor lacks {name}. {advice}"
        wrong = (
            f"this processor, or its emulator, gives wrong sums in a test of its {name} instructions. "
            f"Compile the model for the target {bundle.target.partition('/')[0]}."
        )
        check = (checks[name], _literal(wrong)) if name in checks else ("NULL", "NULL")
        yield _braced([*_FEATURES[name], _literal(lacking), *check]) + ","
    yield "{0}};"


def _tables(bundle: Bundle, prefix: str) -> Iterator[str]:
    offsets, layouts = weight_offsets(bundle), [image.layout for image in bundle.open_images]
    ranks = {name: rank for layout in layouts for name, (rank, _) in layout.inputs.items()}
    given, listed = sum(ranks.values()), "The header lists them."
    others = f" For other sizes, call {prefix}_run_sized." * bool(layouts)
    states = [image.layout.control.state for image in bundle.all_images if image.layout.control]
    constants = {
        "VARIANT_COUNT": len(bundle.images),
        "HAS_CONTROL": int(bundle.has_control),
        "HAS_SEED": int(bundle.seed is not None),
        "GIVEN_SEED": f"{(bundle.seed or 0) % (1 << 64)}u",
        "MOST_WORDS": max((each.words for each in states), default=1),
        "MOST_BLOCKS": max((each.blocks for each in states), default=1),
        "WEIGHT_BYTES": offsets[-1],
        "GIVEN_EXTENTS": given,
        "MOST_THREADS": MAX_THREADS,
        "MOST_SLOTS": max(image.layout.slots for image in bundle.all_images),
        "MOST_EXTENT": LARGEST_SYMBOL,
        "MOST_EXTENTS": given + len(_scalars(bundle)) + 1,
        "MOST_ANSWERS": max((layout.answers for layout in layouts), default=len(HEAD)),
    }
    messages = {
        "BAD_THREADS": f"threads must be from 1 to {MAX_THREADS}, or 0 for one on each usable core.",
        "BAD_VARIANT": f"there is no such variant. {listed}{others}",
        "BAD_SHAPES": f"the library has only its variants, and no one of them has these sizes and values. {listed}",
        "BAD_COUNT": f"there must be {given} sizes: the shapes of all inputs, one after another.",
        "BAD_EXTENT": f"each size must be from 0 to {LARGEST_SYMBOL}.",
    }
    yield from (f"#define {name} {value}" for name, value in constants.items())
    yield from (f"#define {name} {_literal(text)}" for name, text in messages.items())
    for object, symbol in bundle.kernels:
        yield f"int32_t {symbol}{suffix(object)}(void **buffers, void *scratch, int64_t thread, int64_t threads);"

    yield from _features(bundle)

    starts, scalars = dict(zip(ranks, itertools.accumulate(ranks.values(), initial=0), strict=False)), []
    for name in _scalars(bundle):
        problem = f"the input {quoted(name)} decides a shape, and must be one number from 0 to {LARGEST_SYMBOL}."
        scalars.append(_braced([list(ranks).index(name), starts[name], _literal(problem)]))
    tables = {
        f"{prefix}_tensor declared": [_tensor(port, None, prefix) for port in _declared(bundle)],
        "struct variant variants": [
            *(_variant(bundle, image, offsets, prefix) for image in bundle.images),
            "{.head = {0}}",
        ],
        "struct general generals": [
            *(_general(bundle, each, offsets, prefix) for each in bundle.open_images),
            "{.sizer = NULL}",
        ],
        "struct scalar scalars": [*scalars, "{.input = -1}"],
    }
    for declaration, entries in tables.items():
        yield f"static const {declaration}[] = " + _braced(entries, ",\n") + ";\n"


def _variant(bundle: Bundle, image: Image, weight_offsets: Sequence[int], prefix: str) -> str:
    places = {slot: ("IN_ARENA", offset) for slot, offset in image.layout.in_arena.items()}
    head = _braced(int(getattr(image.layout, name)) for name in HEAD)
    return _braced([_code(bundle, image, places, weight_offsets, prefix), head], ",\n")


def _general(bundle: Bundle, image: OpenImage, weight_offsets: Sequence[int], prefix: str) -> str:
    layout = image.layout
    places = {slot: ("AS_ANSWERED", place) for slot, place in layout.in_arena.items()}
    code = _code(bundle, image, places | {layout.sizes_slot: ("IN_SIZES", 0)}, weight_offsets, prefix)
    guards = (_literal(f"the model cannot take these sizes: {problem.rstrip('.')}.") for problem in layout.guards)
    return _braced([code, _steps([image.sizer]), _array("const char *", guards, ",\n")], ",\n")


def _code(
    bundle: Bundle,
    image: Image | OpenImage,
    places: dict[int, tuple[str, int]],
    weight_offsets: Sequence[int],
    prefix: str,
) -> str:
    slots, control = image.layout.slots, image.layout.control
    places = places | {slot: ("IN_WEIGHTS", weight_offsets[number]) for slot, number in image.weights.items()}
    routines = {*control.routines} if control else set()
    failures = (
        _array("const char *", map(_literal, _failures(call, number in routines)))
        for number, call in enumerate(image.calls)
    )
    fields = {
        "operands": _array("struct operand", _operands(bundle, image, prefix), ",\n"),
        "places": _array("struct place", (_braced(places.get(slot, ("NOWHERE", 0))) for slot in range(slots))),
        "slots": slots,
        "steps": _steps(image.calls),
        "failures": _array("const char *const *", failures, ",\n"),
    }
    if control:
        numbers = control.state.sizes, control.state_slot, control.table_slot, control.state.blocks
        flags = _array("char", (int(number in routines) for number in range(len(image.calls))))
        listed = _braced(["tuneline_resume", *numbers, _array("size_t", control.blocks), flags])
        fields["control"] = _array("struct control", [listed])
    for name in list(_late(image))[:1]:
        problem = f"data decides the size of the output {quoted(name)}, so it is not known before the run."
        fields["late"] = _literal(f"{problem} Call {prefix}_run_alloc.")
    return _braced((f".{name} = {value}" for name, value in fields.items()), ",\n")


def _failures(call: KernelCall | Jump, is_routine: bool) -> list[str]:
    """By status, from 1 on. For a routine, the first is for blocks that cannot grow."""
    if isinstance(call, Jump):
        return []
    if not is_routine:
        return [f"{origin} {OUT_OF_RANGE}" for origin in call.origins]
    culprit, *problems = call.origins
    lack = f"after {culprit}, the model needs more memory than this process may use."
    return [f"{lack} Check the inputs that its sizes come from.", *problems]


def _steps(calls: Sequence[KernelCall | Jump]) -> str:
    steps = [
        call if isinstance(call, Jump) else (f"\n(uintptr_t){call.symbol}{suffix(call.object)}", call.slots)
        for call in calls
    ]
    return _array("uintptr_t", (each if isinstance(each, str) else int(each) for each in words_of(steps)))


def _operands(bundle: Bundle, image: Image | OpenImage, prefix: str) -> Iterator[str]:
    taken = [*(("input", name) for name in image.layout.inputs), *(("output", name) for name in image.layout.outputs)]
    slots, values = {each: slot for slot, each in enumerate(taken)}, image.values if isinstance(image, Image) else {}
    conflicts = {
        "input": "decides a shape, and is not the value that this variant was compiled for.",
        "output": "overlaps an input or another output. Give it memory of its own.",
    }
    for port in _ports(bundle, image):
        kind, name, alignment = port.kind, port.name, port.dtype.itemsize
        value = _words(values[name].tobytes()) if kind == "input" and name in values else None
        faults = f"is NULL, and must be {port}.", f"must be aligned to {alignment} bytes.", conflicts[kind]
        messages = (_literal(f"the {kind} {quoted(name)} {each}") for each in faults)
        words, source = "NULL", -1
        if kind == "output" and (late := _late(image).get(name)):
            words, source = _array("int", (late.words.get(at, -1) for at in range(len(port.shape or ())))), late.slot
        yield _braced([_tensor(port, value, prefix), alignment, slots.get((kind, name), -1), *messages, words, source])


def _tensor(port: _Port, value: str | None, prefix: str) -> str:
    shape, dtype = port.shape, port.dtype
    rank, elements = -1 if shape is None else len(shape), 0 if shape is None or -1 in shape else math.prod(shape)
    described = _literal(port.name), f"{prefix.upper()}_{dtype.name}", rank, _array("int64_t", shape or ())
    return _braced([*described, elements, elements * dtype.itemsize, value or "NULL"])
