from tests.pipeline.cli.conftest import cli

__all__ = ["cli"]
