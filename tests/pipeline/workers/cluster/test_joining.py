import dataclasses
import subprocess
import sys

import pytest

import pipeline
from pipeline import PipelineError, TuningWarning
from pipeline.workers.cluster.agent import Offer
from pipeline.workers.cluster.joining import choose, require_release, seats_on
from stages.ir.target import Target
from tests.support.processes import ENVIRONMENT
from tests.support.small_models import perceptron

HEAD = ("head", "10.0.0.1", {})
SMALL = ("small", "10.0.0.2", {"CPU": 4.0})
LARGE = ("large", "10.0.0.3", {"CPU": 64.0, "GPU": 2.0})


def offer(processor, threads=4, cores=None, l2_bytes=1 << 20):
    return Offer(Target("avx2", processor, threads, 32 << 10, l2_bytes), cores or threads, 4, True)


def test_a_node_has_one_agent_for_its_cpus_or_one_for_each_gpu():
    assert [(each.node, each.cpus) for each in seats_on([LARGE, HEAD, SMALL], False)] == [("small", 4), ("large", 64)]
    assert [(each.node, each.share) for each in seats_on([LARGE, HEAD, SMALL], True)] == [("large", 0), ("large", 1)]


def test_marked_nodes_are_the_only_ones_used():
    marked = ("marked", "10.0.0.4", {"CPU": 2.0, "tuneline": 1.0})
    assert [each.node for each in seats_on([SMALL, marked], False)] == ["marked"]
    with pytest.raises(PipelineError, match="with the resource tuneline has a GPU"):
        seats_on([LARGE, marked], True)


def test_of_unlike_nodes_only_the_most_common_kind_measures():
    offers = [offer("znver3"), offer("haswell"), offer("haswell", 8), offer("haswell"), PipelineError("too old. Go.")]
    with pytest.warns(TuningWarning, match=r"3 of 5 .*a: it is cpu:avx2/znver3/4t; c: .*haswell/8t; e: too old\)"):
        assert list(choose("abcde", offers)) == [1, 3]


def test_nodes_whose_targets_share_a_name_may_still_be_unlike():
    offers = [*[offer("haswell", cores=2)] * 3, offer("haswell", l2_bytes=1 << 18), *[offer("haswell")] * 2]
    with pytest.warns(TuningWarning, match=r"c: it has cores for only 2 of the threads; d: .* another variant"):
        assert list(choose("abcdef", offers)) == [4, 5]


def test_a_node_without_the_others_dot_instructions_is_left_out():
    plain = offer("alderlake")
    vnni = dataclasses.replace(plain, target=dataclasses.replace(plain.target, extensions=("avxvnni",)))
    with pytest.warns(TuningWarning, match=r"a: it is cpu:avx2, and not cpu:avx2\+vnni"):
        assert list(choose("abc", [plain, vnni, vnni])) == [1, 2]


def test_when_no_node_can_run_the_target_the_error_is_a_node_s_own():
    with pytest.raises(PipelineError, match="On b: this processor cannot run"):
        choose("ab", [pipeline.JobError("it was lost."), PipelineError("this processor cannot run cpu:neon code.")])


def test_other_source_is_another_release_whatever_its_number():
    require_release("a", "0.1.0+abc", "unknown+abc", None)
    with pytest.raises(PipelineError, match=r"node a has Tuneline 0\.1\.0\+def, and this machine has 0\.1\.0\+abc"):
        require_release("a", "0.1.0+abc", "0.1.0+def", None)


@pytest.mark.parametrize("workers", ["", "ray", "ray:", "ray:local", "ray:host", "ray:a b:1", "dask:host:1", 2, None])
async def test_workers_that_name_no_cluster_are_refused(log, workers):
    with pytest.raises(PipelineError, match="workers must"):
        await pipeline.tune(perceptron(), log=log, workers=workers)
    assert not log.exists()


async def test_the_forms_of_an_address_are_named(log):
    with pytest.raises(PipelineError, match="ray:auto, ray:HOST:PORT or ray://HOST:PORT"):
        await pipeline.tune(perceptron(), log=log, workers="ray:host")


async def test_the_missing_extra_is_named(log, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(PipelineError, match=r"tuneline\[ray\]"):
        await pipeline.tune(perceptron(), log=log, workers="ray:auto")


@pytest.mark.slow
def test_the_coordinator_does_not_import_ray():
    code = "import sys, pipeline.tuning.coordinator, pipeline.workers.cluster.joining; sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT).returncode == 0
