"""Kernel IR to LLVM IR, and LLVM IR to an object file."""
