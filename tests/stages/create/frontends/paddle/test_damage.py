"""Cut and mutated files give a model or a PipelineError. tests/support/fuzz_paddle.py goes on from here."""

import random
import tracemalloc

import pytest

from tests.support.paddle_files import FILES, SUFFIXES, becomes_a_model, mutated, single_outputs


@pytest.mark.slow
@pytest.mark.parametrize("format", SUFFIXES)
@pytest.mark.parametrize("name", ["arithmetic", "layers", "movement", "resizing"])
def test_a_damaged_program_is_a_model_or_a_pipeline_error(tmp_path, format, name):
    path, chance = FILES / format / f"{name}{SUFFIXES[format]}", random.Random(name)
    programs, parameters = list(single_outputs(path)), path.with_suffix(".pdiparams").read_bytes()
    outcomes = {becomes_a_model(tmp_path, mutated(chance.choice(programs), chance), parameters) for _ in range(80)}
    assert outcomes == {False, True}


def test_damaged_parameters_are_refused_before_their_stated_size_is_allocated(tmp_path):
    program = list(single_outputs(FILES / "protobuf" / "tiny.pdmodel"))[1]
    parameters = (FILES / "protobuf" / "tiny.pdiparams").read_bytes()
    assert becomes_a_model(tmp_path, program, parameters)
    tracemalloc.start()
    try:
        for place in range(24):  # every byte before the first record's data
            assert not becomes_a_model(tmp_path, program, parameters[:place] + b"\x7f" + parameters[place + 1 :])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1 << 22
    chance = random.Random(0)
    for place in chance.sample(range(len(parameters)), 40):
        assert not becomes_a_model(tmp_path, program, parameters[:place])
        becomes_a_model(tmp_path, program, mutated(parameters, chance))
