"""A compiled model as files that run without the compiler."""
