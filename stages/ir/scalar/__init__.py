"""What is computed for one element: expressions, indices, and the mathematical functions as expressions."""
