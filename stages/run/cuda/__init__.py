"""Running on an NVIDIA GPU. Importing these modules imports neither CuPy nor a vendor library."""
