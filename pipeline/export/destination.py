"""The machine that a file is compiled for, which need not be this one."""

from __future__ import annotations

from stages.ir.graph import quoted
from stages.ir.target import Target
from store.errors import LogError, PipelineError
from store.format import Log, label
from store.reader import replay


def destination(text: str, threads: int | None, log: Log | None) -> Target:
    """`text` is as `compile` takes it, or a name that results are filed under, such as `cpu:avx2/znver3/16t`.

    An instruction set that the log has only on another processor means that processor, with its caches and threads.
    """
    if "/" in text:
        return _named(text, threads, log)
    here = Target.parse(text, threads)
    if log is None or text != f"cpu:{here.isa}":
        return here
    alike = {name: each for name, each in _logged(log).items() if each.isa == here.isa}
    if not here.is_foreign and any(each.processor == here.processor for each in alike.values()):
        return here
    found = {name: each for name, each in alike.items() if threads in (None, each.threads)}
    if len(found) > 1:
        raise PipelineError(f"the log {label(log)} has several such targets. Pass one of: {', '.join(found)}.")
    return next(iter(found.values()), here)


def _named(name: str, threads: int | None, log: Log | None) -> Target:
    if log is None:
        raise PipelineError(f"only a log can say what the target {quoted(name)} is. Pass one with --log.")
    logged = _logged(log)
    if name not in logged:
        raise PipelineError(
            f"the log {label(log)} has no target {quoted(name)}. It has: {', '.join(logged) or 'none'}."
        )
    if threads not in (None, logged[name].threads):
        raise PipelineError(f"the target {quoted(name)} says how many threads it has. Leave out --threads.")
    return logged[name]


def _logged(log: Log) -> dict[str, Target]:
    defined = {
        each.defined.target: each.defined.target_definition for each in replay(log, kinds=["task"]).tasks.values()
    }
    try:
        return {name: Target.from_json(defined[name]) for name in sorted(defined)}
    except (KeyError, TypeError) as error:
        raise LogError(
            f"a target's definition in the log {label(log)} is damaged ({error!r}). Use another log."
        ) from None
