"""Serves a model, tunes it for the sizes that it has met, and swaps in the tuned one. It needs starlette and uvicorn.

POST /predict   the inputs as an .npz file, answered with the outputs as one
GET  /events    the log as server-sent events, from after ?after=SEQ or the header Last-Event-ID
GET  /status    what is being served, and how the tuning ended
"""

import argparse
import contextlib
import io
import json
import zipfile

import anyio
import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

import pipeline
import store


class Service:
    def __init__(self, path, log, options, bounds, wanted):
        self.path, self.log, self.options, self.bounds = path, log, options, bounds
        self.samples, self.wanted = [], wanted
        self.model, self.version, self.outcome = None, "default", None

    @contextlib.asynccontextmanager
    async def lifespan(self, app):
        self.model = await pipeline.compile_async(self.path, **self.options)
        self.log_is_open, self.has_samples = anyio.Event(), anyio.Event()
        async with anyio.create_task_group() as background:
            background.start_soon(self.tune)
            yield
            background.cancel_scope.cancel()

    async def tune(self):
        if not all(isinstance(size, int) for each in self.model.inputs.values() for size in each.shape or ()):
            await self.has_samples.wait()
        samples = list(self.samples) or None
        try:
            async with pipeline.Tuner(self.path, log=self.log, samples=samples, **self.options, **self.bounds) as tuner:
                self.log_is_open.set()
                result = await tuner.wait()
            tuned = await pipeline.compile_async(self.path, log=self.log, strict=True, **self.options)
            # Requests in flight finish on the old model, which is freed after the last of them.
            self.model, self.version, self.outcome = tuned, "tuned", result.to_json()
        except pipeline.PipelineError as error:  # no reason to stop serving
            self.outcome = {"error": str(error)}
        finally:
            self.log_is_open.set()

    async def predict(self, request):
        model, version = self.model, self.version
        try:
            inputs = dict(np.lib.npyio.NpzFile(io.BytesIO(await request.body()), allow_pickle=False))
            outputs = await model.run_async(inputs)
        except (pipeline.PipelineError, ValueError, zipfile.BadZipFile) as error:
            raise HTTPException(400, str(error)) from None
        if len(self.samples) < self.wanted:
            self.samples.append(inputs)
        if len(self.samples) == self.wanted:
            self.has_samples.set()
        np.savez(body := io.BytesIO(), **outputs)
        return Response(body.getvalue(), headers={"Model-Version": version}, media_type="application/octet-stream")

    async def events(self, request):
        after = request.headers.get("Last-Event-ID") or request.query_params.get("after", "0")
        if not (after.isdecimal() and len(after) < 19):
            raise HTTPException(400, "after must be an event's seq")
        await self.log_is_open.wait()

        async def messages():
            async for event in store.follow_events(self.log, after=int(after)):
                yield f"id: {event.seq}\nevent: {event.kind}\ndata: {json.dumps(event.to_json())}\n\n"

        return StreamingResponse(messages(), media_type="text/event-stream")

    async def status(self, request):
        return JSONResponse({"version": self.version, "tasks": self.model.tuning, "tuning": self.outcome})

    def app(self):
        routes = [
            Route("/predict", self.predict, methods=["POST"]),
            Route("/events", self.events),
            Route("/status", self.status),
        ]
        return Starlette(routes=routes, lifespan=self.lifespan)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--dim", action="append", default=[], metavar="NAME=N")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--log", default="tuning.db")
    parser.add_argument("--budget", default="60")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--samples", type=int, default=32, help="requests to learn the sizes from")
    parser.add_argument("--port", type=int, default=8000)
    flags = parser.parse_args()
    dims = {name: int(size) for name, _, size in (each.rpartition("=") for each in flags.dim)}
    options, bounds = {"dims": dims, "threads": flags.threads}, {"budget": flags.budget, "trials": flags.trials}
    app = Service(flags.model, flags.log, options, bounds, flags.samples).app()
    # A client of /events stays for as long as the tuning does, so a shutdown must not wait for it.
    uvicorn.run(app, host="127.0.0.1", port=flags.port, access_log=False, timeout_graceful_shutdown=5)
