"""The service of docs/embedding.md, run as a user would."""

import io
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import httpx
import numpy as np
import pytest

from store import read_events
from tests.support.processes import ENVIRONMENT, PATIENCE, children
from tests.support.small_models import perceptron, perceptron_output, saved

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def server(tmp_path):
    saved(perceptron("batch"), tmp_path / "net.onnx")
    flags = ["net.onnx", "--samples", "6", "--threads", "1", "--trials", "4", "--budget", "1h", "--port", "0"]
    command = [sys.executable, DOCS / "examples/service.py", *flags]
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            process.kill()


async def predict(client, **arrays):
    np.savez(body := io.BytesIO(), **arrays)
    return await client.post("/predict", content=body.getvalue())


async def events_of(client, most=None, **keywords):
    events = []
    async with client.stream("GET", "/events", **keywords) as response:
        async for line in response.aiter_lines():
            events += [json.loads(line.removeprefix("data: "))] if line.startswith("data: ") else []
            if len(events) == most:
                break
    return events


async def test_it_serves_any_size_throughout_streams_the_log_and_swaps_in_the_model_tuned_for_them(server, tmp_path):
    (process, address), model = server, perceptron()

    async def ask_until_tuned(seed):
        random, versions = np.random.default_rng(seed), []
        while versions.count("tuned") < 3:
            x = random.normal(size=(random.integers(1, 70), 96)).astype(np.float32)
            response = (await predict(client, x=x)).raise_for_status()
            y = np.load(io.BytesIO(response.content))["y"]
            np.testing.assert_allclose(y, perceptron_output(model, x), rtol=1e-4, atol=1e-5)
            versions.append(response.headers["Model-Version"])
            await anyio.sleep(0.05)
        assert versions[0] == "default"
        assert versions == sorted(versions)

    async with httpx.AsyncClient(base_url=address, trust_env=False, timeout=PATIENCE) as client:
        with anyio.fail_after(3 * PATIENCE):
            async with anyio.create_task_group() as clients:
                for seed in range(2):
                    clients.start_soon(ask_until_tuned, seed)
                first = await events_of(client, most=2)
                rest = await events_of(client, headers={"Last-Event-ID": str(first[-1]["seq"])})
        status = (await client.get("/status")).json()
        refusals = await predict(client, z=[1]), await client.post("/predict"), await client.get("/events?after=x")

    assert first + rest == [json.loads(json.dumps(each.to_json())) for each in read_events(tmp_path / "tuning.db")]
    assert rest[-1]["kind"] == "run_finished"
    assert (status["tasks"]["adopted"], status["tuning"]["trials"]) == (2, 4)
    assert status["tuning"]["sizes"] == "6 samples"
    assert [each.status_code for each in refusals] == [400] * 3
    assert not children(process.pid)
    process.send_signal(signal.SIGTERM)
    assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert sorted(os.listdir(tmp_path)) == ["net.onnx", "tuning.db"]


def test_the_page_quotes_the_file_as_it_is():
    def lines(text):
        return "\n".join(map(str.strip, text.strip().splitlines()))

    quotes = re.findall(r"```python\n# Needs the rest of .*?\n(.*?)```", (DOCS / "embedding.md").read_text(), re.DOTALL)
    assert quotes
    assert [each for each in quotes if lines(each) not in lines((DOCS / "examples/service.py").read_text())] == []
