import pytest

from tests.golden.write import BACKENDS, CASES, HERE, path_of, text_of

TEMPLATES = [(device, template.name) for device, backend in BACKENDS.items() for template in backend.templates]
ADVICE = "run `python -m tests.golden.write`, and read the diff"


@pytest.mark.parametrize(("device", "template"), TEMPLATES)
def test_a_template_generates_the_code_in_its_golden_file(device, template):
    assert template in CASES[device], f"add a small task to CASES, {ADVICE}"
    assert text_of(device, template) == path_of(device, template).read_text(), f"if the change is meant, {ADVICE}"


def test_the_golden_files_are_those_of_the_templates():
    files = {path for device in BACKENDS for path in (HERE / device).iterdir()}
    assert files == {path_of(*each) for each in TEMPLATES}, ADVICE
