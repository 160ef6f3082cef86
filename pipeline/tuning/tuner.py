"""`Tuner` and `tune`.

The rest of the library takes half a second to import, and a host's event loop must not wait for that. So this module
imports almost nothing, and a Tuner does the rest in a thread as its block is entered.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import anyio

from pipeline.policy import DEFAULT_MIN_GAIN, DEFAULT_SCHEDULER, DEFAULT_SEARCH
from pipeline.tuning.stopping import Stopping
from stages.errors import PipelineError
from stages.host.threads import import_and_call
from stages.run.defaults import DEFAULT_REPEAT, DEFAULT_TIMEOUT

if TYPE_CHECKING:
    import numpy.typing as npt

    from pipeline.compiling.precision import Metric
    from pipeline.policy.loading import PolicySpec
    from pipeline.tuning.coordinator import Tuning
    from pipeline.tuning.journal import Journal
    from pipeline.tuning.result import TuningResult
    from pipeline.tuning.wiring import Stage
    from pipeline.workers import StartWorkers
    from stages.create import Model, Pass
    from stages.create.demand import Samples
    from stages.ir.shapes import Dims, Shapes
    from store.events import Event
    from store.format import Log
    from store.state import State

_NOT_PASSED_ON = ("self", "strict", "cache_size")
DEFAULT_LOG = "tuning.db"


class Tuner(anyio.AsyncContextManagerMixin):
    """One run of tuning, in the background of an `async with` block. Leaving the block stops it.

    It ends at the first of `budget` seconds, `trials` new trials and `rounds` rounds; with none given, after a minute.
    `scheduler` and `search` are built-in names, `module:Name`, callables or classes. `tasks` narrows the run to these
    keys or names. `inputs` are the caller's arrays for the whole-model confirmation, in place of seeded ones.
    With a range in `dims` or `shapes`, or with the inputs of real calls as `samples`, it tunes for all those sizes.
    A PyTorch module needs an `example`, as in `compile`, whose sizes are tuned for unless others are given.
    With `max_error` it first finds the fastest precision for each layer that keeps the samples' mean error within that,
    and by default has two minutes. `metric(outputs, exact_outputs, sample)` replaces the relative error.
    `workers` is `local`, `ray:ADDRESS`, or a function like `local_workers`; the target is that of their machine.
    `stages` replace built-in ones by name, such as `check`, or follow them, such as `after_check`.
    With the same keywords as `compile` it finds the same tasks. `strict` and `cache_size` do not bear on those, and
    are taken so that one set of keywords serves both. All are checked as the block is entered.
    """

    def __init__(
        self,
        model: Model,
        *,
        example: object = None,
        log: Log = DEFAULT_LOG,
        target: str = "cpu",
        threads: int | None = None,
        shapes: Shapes | None = None,
        dims: Dims | None = None,
        outputs: Sequence[str] | None = None,
        params_combined: bool | None = None,
        decompose: bool = True,
        default_passes: bool = True,
        passes: Sequence[str | Pass] = (),
        prerun: bool = True,
        direct: bool = False,
        strict: bool = False,
        cache_size: int | None = None,
        inputs: Mapping[str, npt.ArrayLike] | None = None,
        samples: Samples | None = None,
        budget: float | str | None = None,
        trials: int | None = None,
        rounds: int | None = None,
        scheduler: PolicySpec = DEFAULT_SCHEDULER,
        search: PolicySpec = DEFAULT_SEARCH,
        min_gain: float = DEFAULT_MIN_GAIN,
        transfer: bool = True,
        tasks: str | Sequence[str] = (),
        repeat: int = DEFAULT_REPEAT,
        seed: int = 0,
        timeout: float | str = DEFAULT_TIMEOUT,
        workers: str | StartWorkers = "local",
        stages: Mapping[str, Stage] | None = None,
        max_error: float | str | None = None,
        metric: Metric | None = None,
    ) -> None:
        self._arguments = {name: value for name, value in locals().items() if name not in _NOT_PASSED_ON}
        self._stopping = Stopping()
        self._journal: Journal | None = None
        self._result: TuningResult | None = None
        self._error: Exception | None = None
        self._start = math.nan
        self._ended: anyio.Event | None = None

    @contextlib.asynccontextmanager
    async def __asynccontextmanager__(self) -> AsyncIterator[Self]:
        if self._ended:
            raise PipelineError("a Tuner runs once. Make a new one with the same log to go on.")
        started, self._ended, self._start = anyio.Event(), anyio.Event(), anyio.current_time()
        failure: Exception | None = None
        async with anyio.create_task_group() as background:
            background.start_soon(self._main, started, self._ended)
            try:
                await started.wait()
                if not self._error:
                    yield self
            except Exception as error:
                failure = error  # raised below, where no task group wraps it
            finally:
                self.stop()
        if failure := failure or self._error:
            raise failure

    async def __aiter__(self) -> AsyncIterator[Event]:
        """This run's events, each once it is committed."""
        async for event in self._require_started().follow():
            yield event
        await self.wait()

    @property
    def state(self) -> State:
        """What the log says of this model so far, earlier runs included. It is live: read it, and change nothing."""
        return self._require_started().state

    @property
    def seconds(self) -> float:
        """Since the run began, which is what the budget counts."""
        return anyio.current_time() - self._start

    @property
    def result(self) -> TuningResult:
        if self._result is None and self._ended and self._ended.is_set():
            raise PipelineError("the run failed or was cancelled, and has no result. Its trials are in the log.")
        if self._result is None:
            raise PipelineError("the run has not ended. Use `await tuner.wait()`.")
        return self._result

    async def wait(self) -> TuningResult:
        self._require_started()
        assert self._ended
        await self._ended.wait()
        if self._error:
            raise self._error
        return self.result

    def stop(self) -> None:
        """End the run now, without the whole-model confirmation. All that has been measured is kept."""
        self._stopping.ask()

    def _require_started(self) -> Journal:
        if self._journal is None:
            raise PipelineError("the Tuner has not started. Use it as `async with Tuner(...) as tuner`.")
        return self._journal

    async def _main(self, started: anyio.Event, ended: anyio.Event) -> None:
        """A task of its own, because asyncio's cancellation of the host's task would pierce the log's shields."""

        def opened(journal: Journal) -> None:
            self._journal = journal
            started.set()

        try:
            tuning: Tuning = await import_and_call("pipeline.tuning.coordinator", "Tuning", **self._arguments)
            self._result = await tuning.run(self._start, self._stopping, opened)
        except Exception as error:
            self._error = error
        finally:
            if self._journal:
                self._journal.close()
            started.set()
            ended.set()


async def tune(model: Model, **settings: Any) -> TuningResult:
    """Tune to the end. It takes the keywords of `Tuner`."""
    async with Tuner(model, **settings) as tuner:
        return await tuner.wait()
