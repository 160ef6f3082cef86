"""From a model to a Computation: specialisation, schedules from a log, shared packings, checked runs."""
