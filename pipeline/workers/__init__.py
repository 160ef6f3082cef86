"""Where the stages' heavy work happens."""

from pipeline.workers.choice import DEFAULT_WORKERS, workers_for
from pipeline.workers.local import local_workers
from pipeline.workers.protocol import StartWorkers, Workers

__all__ = ["DEFAULT_WORKERS", "StartWorkers", "Workers", "local_workers", "workers_for"]
