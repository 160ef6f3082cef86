"""ONNX Runtime's options. Each is honoured, or refused, or steers only ONNX Runtime's insides and has no effect."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pipeline.interop.session.errors import error, refusal
from stages.errors import quoted
from stages.run.cpu import interruptible

#: Entries that ask for a file which only ONNX Runtime can write.
_REFUSED_ENTRIES = {"ep.context_enable": "1", "session.save_model_format": "ORT"}


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass
class RunOptions:
    """Only `terminate` has an effect: while it is set, every call with these options fails."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key, "run")


@dataclass
class SessionOptions:
    """The thread count, the sizes of free dimensions, profiling and `optimized_model_filepath` are honoured.

    A session refuses custom operators and weights from outside the model. The rest has no effect.
    """

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_profiling: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_mem_reuse: bool = True
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _dims: dict[str, int] = field(default_factory=dict, init=False)
    _denoted: dict[str, int] = field(default_factory=dict, init=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    # Calls that a session refuses. They are no error before that, since a fallback may yet make them.
    _foreign: list[tuple[str, tuple[Any, ...]]] = field(default_factory=list, init=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dims[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._denoted[denotation.lower()] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key, "session")

    def register_custom_ops_library(self, path: str) -> None:
        self._foreign.append(("register_custom_ops_library", (path,)))

    def add_initializer(self, name: str, value: object) -> None:
        self._foreign.append(("add_initializer", (name, value)))

    def add_external_initializers(self, names: list[str], values: list[Any]) -> None:
        self._foreign.append(("add_external_initializers", (names, values)))


def _entry(entries: dict[str, str], key: str, owner: str) -> str:
    if key not in entries:
        raise error("RuntimeError", f"the {owner} options have no entry {quoted(key)}.")
    return entries[key]


def own_options(given: Any) -> SessionOptions:
    """Of ONNX Runtime's own, which cannot be pickled, only the attributes can be read."""
    if given is None or isinstance(given, SessionOptions):
        return given or SessionOptions()
    if not hasattr(given, "intra_op_num_threads"):
        raise error("TypeError", f"sess_options must be SessionOptions, not {given!r}. Did you mean providers=?")
    honoured = "intra_op_num_threads", "enable_profiling", "profile_file_prefix", "optimized_model_filepath"
    return SessionOptions(**{name: getattr(given, name) for name in honoured if hasattr(given, name)})


def require_supported(options: SessionOptions) -> None:
    asked = [f"SessionOptions.{method}" for method, _ in options._foreign]
    asked += [f"the entry {key}={value}" for key, value in options._entries.items() & _REFUSED_ENTRIES.items()]
    if str(options.optimized_model_filepath).endswith(".ort"):
        asked.append("writing a model in ONNX Runtime's own format")
    if asked:
        raise refusal(f"{asked[0]} is not supported. Leave it out.")


@contextlib.contextmanager
def terminable(options: RunOptions | None) -> Iterator[None]:
    def check() -> None:
        if getattr(options, "terminate", False):
            raise error("Fail", "the call has ended because the terminate flag of its RunOptions is set.")

    check()
    with contextlib.nullcontext() if options is None else interruptible(check):
        yield
    check()
