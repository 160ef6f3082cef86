"""A stand-in for nvmath-python, of which Tuneline uses only the binding of cuBLAS."""
