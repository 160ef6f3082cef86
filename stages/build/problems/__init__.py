"""What the templates of every target need to know of a task of each family, before any loop is chosen."""
