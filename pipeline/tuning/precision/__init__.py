"""The first part of a run with a limit on the error: finding the fastest mix of precisions that keeps to it.

`samples` divides the user's samples, `bench` measures in the timing worker, and `search` takes the steps that
`pipeline.policy.precision` asks for, and records each.
"""
