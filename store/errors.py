"""The errors that a user can cause. They live here because every other package may import `store`."""


class PipelineError(Exception):
    """Something the caller can put right. The message names the cause and the way out."""


class UnsupportedError(PipelineError):
    """The request is valid, but Tuneline does not implement it."""


class LogError(PipelineError):
    """A tuning log cannot be read or written."""


class JobError(PipelineError):
    """The call was right, but the work failed: a full disk, a worker that cannot start."""


class AccuracyError(JobError):
    """A checked run found an instruction whose result is not the reference's."""


class TuningWarning(UserWarning):
    """A model was compiled with a log that does not fully cover it."""
