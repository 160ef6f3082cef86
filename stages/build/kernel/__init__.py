"""The kernel IR, and what the templates of every target write it with."""
