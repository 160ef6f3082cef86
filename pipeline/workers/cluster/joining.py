"""Joining a cluster, and choosing the nodes that will measure."""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib.util
import os
import pickle
import re
import sys
import warnings
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import anyio
import anyio.to_thread

from pipeline.workers.cluster import release
from pipeline.workers.cluster.agent import Offer, Order
from pipeline.workers.cluster.link import Link
from pipeline.workers.cluster.routing import Node, Router
from stages.errors import JobError, PipelineError, TuningWarning
from stages.flow.offload import MachineLostError, Workers, cause_of

_MARK = "tuneline"  # a custom resource. If any node has it, no other is used
_ADDRESS = r"auto|(ray://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}"
_JOIN_SECONDS = 30
_START_SECONDS = 120
_STRAGGLER_SECONDS = 10  # beyond twice the time of the first agent
_LEAVE_SECONDS = 0.5


@dataclass(frozen=True)
class Seat:
    """Where an agent is to run."""

    node: str
    name: str
    cpus: float
    share: int = 0
    shares: int = 1


def require_joinable(address: str) -> None:
    """Ray would take some other addresses, such as `local`, as an order to start a cluster."""
    if not re.fullmatch(_ADDRESS, address, re.ASCII):
        raise PipelineError(
            f"workers must name a Ray cluster as ray:auto, ray:HOST:PORT or ray://HOST:PORT, and {address!r} is no "
            "such address."
        )
    if not importlib.util.find_spec("ray"):
        raise PipelineError("workers on a Ray cluster need Ray. Install it with `pip install 'tuneline[ray]'`.")


@contextlib.asynccontextmanager
async def ray_workers(address: str, *, target: str, threads: int | None) -> AsyncIterator[Workers]:
    """Agents on the nodes of a running cluster. They end with the block, or with this process."""
    failure, is_for_gpu = None, str(target).startswith("cuda")
    async with Link.open() as link:
        seats, agents = seats_on(await _join(link, address), is_for_gpu), list[int]()
        try:
            for seat in seats:
                order = pickle.dumps(Order(target, threads, seat.share, seat.shares))
                agents.append(await link.request("place", seat.node, order, seat.cpus, is_for_gpu))
            asks = [functools.partial(link.request, "ask", agent) for agent in agents]
            offers = await _offers(seats, asks)
            chosen = choose([seat.name for seat in seats], offers)
            await link.request("dismiss", *(agent for place, agent in enumerate(agents) if place not in chosen))
            nodes = [Node(seats[place].name, asks[place], offer) for place, offer in chosen.items()]
            async with anyio.create_task_group() as background:
                yield Router(nodes, background).workers()
                background.cancel_scope.cancel()
        except ExceptionGroup as group:
            failure = cause_of(group)
        finally:
            with anyio.move_on_after(_LEAVE_SECONDS, shield=True), contextlib.suppress(PipelineError):
                await link.request("dismiss", *agents)
    if failure:
        raise failure


async def _join(link: Link, address: str) -> list[tuple[str, str, dict[str, float]]]:
    address, runtime_env = _resolved(address)
    require_joinable(address)
    problem = f"it did not let this process in within {_JOIN_SECONDS} s"
    with anyio.move_on_after(_JOIN_SECONDS):
        try:
            return list(await link.request("join", address, runtime_env))
        except PipelineError as error:
            problem = str(error).partition(". All that")[0]
    raise PipelineError(
        f"cannot join a Ray cluster at {address}: {problem}. Check the address, and that `ray status` works here. "
        "This machine must be a node of the cluster (`ray start --address HOST:PORT --num-cpus 0`), "
        "unless the address is Ray Client's (ray://HOST:10001)."
    )


def _resolved(address: str) -> tuple[str, Mapping[str, Any] | None]:
    """If the host has joined a cluster itself, `auto` is that one, and the agents get its runtime environment."""
    ray = sys.modules.get("ray")
    if ray and ray.is_initialized() and not ray.util.client.ray.is_connected():
        context = ray.get_runtime_context()
        if address in ("auto", context.gcs_address):
            return context.gcs_address, dict(context.runtime_env)
    return (os.environ.get("RAY_ADDRESS") or address) if address == "auto" else address, None


def seats_on(nodes: Sequence[tuple[str, str, Mapping[str, float]]], is_for_gpu: bool) -> list[Seat]:
    """One for each node that has CPUs, or for each GPU. That has a CPU too, which keeps timings of CPU code away."""
    marked = [node for node in nodes if node[2].get(_MARK)]
    seats = []
    for node, host, resources in sorted(marked or nodes, key=lambda node: (node[1], node[0])):
        name, cpus, gpus = f"{node[:8]} at {host}", resources.get("CPU", 0), int(resources.get("GPU", 0))
        if is_for_gpu:
            seats += [Seat(node, name, float(cpus >= gpus), share, gpus) for share in range(gpus)]
        elif cpus:
            seats.append(Seat(node, name, cpus))
    if not seats:
        which, kind = f" with the resource {_MARK}" * bool(marked), "GPU" if is_for_gpu else "CPU"
        raise PipelineError(f"no node of the Ray cluster{which} has a {kind}. Start one that has, and run again.")
    return seats


async def _offers(seats: Sequence[Seat], asks: Sequence[Any]) -> list[Offer | PipelineError]:
    """An agent whose GPU is in use does not start, and the others do not wait long for it."""
    start, ours = anyio.current_time(), await anyio.to_thread.run_sync(release.identity)
    offers: list[Offer | PipelineError] = [JobError("it did not answer in time, or its GPU is in use.") for _ in seats]

    async def one(place: int) -> None:
        try:
            theirs, problem = await asks[place]("release")
        except MachineLostError as error:
            offers[place] = error
            return
        require_release(seats[place].name, ours, theirs, problem)
        try:
            offers[place] = await asks[place]("offer")
            now = anyio.current_time()
            calls.cancel_scope.deadline = min(calls.cancel_scope.deadline, 2 * now - start + _STRAGGLER_SECONDS)
        except PipelineError as error:
            offers[place] = error

    async with anyio.create_task_group() as calls:
        calls.cancel_scope.deadline = start + _START_SECONDS
        for place in range(len(seats)):
            calls.start_soon(one, place)
    return offers


def require_release(name: str, ours: str, theirs: str | None, problem: str | None) -> None:
    if theirs and release.is_same(ours, theirs):
        return
    has = f"has Tuneline {theirs}" if theirs else f"cannot import Tuneline ({problem})"
    raise PipelineError(
        f"the Ray node {name} {has}, and this machine has {ours}. Install the same on every node, or start those that "
        f"have it with --resources '{{\"{_MARK}\": 1}}'."
    )


def choose(names: Sequence[str], offers: Sequence[Offer | PipelineError]) -> dict[int, Offer]:
    """The largest group of one kind, by place. A run compares times, so it cannot mix two kinds of machine.

    Nodes with a core for each thread come before any that lack them, however many those are.
    """
    able = [offer for offer in offers if isinstance(offer, Offer)]
    if not able:
        name, error = min(zip(names, offers, strict=True), key=lambda each: isinstance(each[1], JobError))
        assert isinstance(error, PipelineError)
        kind = JobError if isinstance(error, JobError) else type(error)
        raise kind(f"no node of the Ray cluster can tune for this target. On {name}: {error}")
    counts = collections.Counter(offer.kind for offer in able)
    best = min(
        able, key=lambda each: (each.target.threads - each.cores, -counts[each.kind], -each.cores, str(each.target))
    )
    chosen = {place: each for place, each in enumerate(offers) if isinstance(each, Offer) and each.kind == best.kind}
    reasons = (
        f"{name}: {_difference(offer, best)}"
        for place, (name, offer) in enumerate(zip(names, offers, strict=True))
        if place not in chosen
    )
    if others := "; ".join(dict.fromkeys(reason.rstrip(".") for reason in reasons)):
        message = (
            f"tuning for {best.target.name} leaves out {len(offers) - len(chosen)} of {len(offers)} Ray nodes "
            f"({others}). To choose the nodes, start them with --resources '{{\"{_MARK}\": 1}}'."
        )
        warnings.warn(message, TuningWarning, stacklevel=2)
    return chosen


def _difference(offer: Offer | PipelineError, best: Offer) -> str:
    if not isinstance(offer, Offer):
        return str(offer).partition(". ")[0]
    if offer.target.name != best.target.name:
        return f"it is {offer.target.name}"
    if offer.target.extensions != best.target.extensions:
        return f"it is {offer.target.short_name}, and not {best.target.short_name}"
    if offer.kind[0] != best.kind[0]:
        return "its processor is another variant of that model"
    return f"it has cores for only {offer.cores} of the threads"
