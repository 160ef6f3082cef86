"""Where the stages' heavy work happens."""

from pipeline.workers.local import Workers, local_workers

__all__ = ["Workers", "local_workers"]
