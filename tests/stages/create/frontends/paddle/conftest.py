import json
import shutil

import pytest

from stages.create.frontends.paddle.protobuf import parsed
from tests.support.paddle_files import FILES, SUFFIXES, operations_of


@pytest.fixture
def edited(tmp_path):
    """The path of a copy of a model, after `change` has had its list of JSON operators, or its protobuf block."""

    def copy(format, name, change=lambda program: None):
        path = tmp_path / f"{name}{SUFFIXES[format]}"
        shutil.copy(FILES / format / f"{name}.pdiparams", tmp_path)
        data = (FILES / format / path.name).read_bytes()
        if format == "json":
            change(operations_of(document := json.loads(data)))
            path.write_text(json.dumps(document))
        else:
            change((program := parsed("Program", data)).blocks[0])
            path.write_bytes(program.SerializeToString())
        return path

    return copy
