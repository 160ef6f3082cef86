"""The coordinator behind `Tuner`. `run` is one run from its start to its end, and the place to start reading."""
