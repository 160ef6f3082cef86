import numpy as np

from tests.support.paddle_files import FILES, Recording

SHAPES = ("--shape", "image=1x3x8x5", "--shape", "gain=1x4")


def test_infer_takes_a_paddle_model(cli):
    def run(inputs):
        np.savez("in.npz", **inputs)
        assert cli("infer", FILES / "separate", "--input", "in.npz", "--output", "out.npz").status == 0
        with np.load("out.npz") as outputs:
            return dict(outputs)

    Recording.of(FILES / "protobuf" / "tiny").assert_matched_by(run)


def test_an_open_dimension_without_arrays_asks_for_its_flag(cli, refusal):
    assert "--shape image=1x3x8x1" in refusal("inspect", FILES / "json" / "tiny")
    assert cli("inspect", FILES / "json" / "tiny", *SHAPES, "--json").json["model"] == "tiny"


def test_every_command_heeds_params_combined(refusal):
    for command in ("inspect", "infer", "bench", "run"):
        assert "__params__" in refusal(command, FILES / "separate", *SHAPES, "--params-combined")
