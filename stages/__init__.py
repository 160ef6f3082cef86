"""The five stages of tuning, and the vocabulary that they share (`stages.ir`)."""
