import pytest

from stages.build import space_of
from stages.create.partition.tasks import plan_of
from tests.support.drawn_models import planes_model
from tests.support.kernels import assert_drawn_schedules_are_right, fixed_target, graph_of, normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_agrees_at, compile_open


@pytest.mark.parametrize("seed", range(8))
def test_drawn_schedules_match_the_reference(seed):
    assert_drawn_schedules_are_right(planes_model(seed), "planes", seed)


@pytest.mark.parametrize(
    ("side", "channels", "taps", "expected"),
    [(14, 672, 5, "planes"), (7, 768, 7, "planes"), (28, 192, 3, "window"), (14, 116, 7, "window")],
)
def test_it_is_the_default_for_large_windows_over_whole_cache_lines(side, channels, taps, expected):
    def make(b, x):
        return b.conv(b.transpose(x, (0, 3, 1, 2)), normal(channels, 1, taps, taps), groups=channels, pads=taps // 2)

    task = next(task for task in plan_of(graph_of(make, (1, side, side, channels))).tasks.values() if task.anchor)
    assert space_of(task, fixed_target()).default.template == expected


def test_an_open_batch_is_right():
    b = OnnxBuilder()
    x = b("Transpose", b.input("x", ("n", 7, 7, 768)), perm=[0, 3, 1, 2])
    model = b.model(b("Transpose", b("Conv", x, normal(768, 1, 7, 7), group=768, pads=[3] * 4), perm=[0, 2, 3, 1]))
    compiled = compile_open(model, threads=2)
    (code,) = compiled._specialisations.open_code
    assert "planes" in {each.schedule.template for each in code.selected.values()}
    for images in (1, 3):
        assert_agrees_at(compiled, model, {"x": normal(images, 7, 7, 768)})
