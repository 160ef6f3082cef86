"""The machine: processors, memory, threads, forks and GPUs. It knows nothing of graphs."""
