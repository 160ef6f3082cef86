"""The messages between the stages, and how a stage has its work done elsewhere."""
