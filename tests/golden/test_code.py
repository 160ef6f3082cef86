import pytest

from tests.golden.write import BACKENDS, CASES, HERE, path_of, text_of

ALL = [(device, case) for device, cases in CASES.items() for case in cases]
ADVICE = "run `python -m tests.golden.write`, and read the diff"


def test_every_template_has_a_case():
    templates = {(device, template.name) for device, backend in BACKENDS.items() for template in backend.templates}
    assert templates <= set(ALL), f"add a small task to CASES, {ADVICE}"


@pytest.mark.parametrize(("device", "case"), ALL)
def test_a_template_generates_the_code_in_its_golden_file(device, case):
    assert text_of(device, case) == path_of(device, case).read_text(), f"if the change is meant, {ADVICE}"


def test_the_golden_files_are_those_of_the_cases():
    files = {path for device in BACKENDS for path in (HERE / device).iterdir()}
    assert files == {path_of(*each) for each in ALL}, ADVICE
