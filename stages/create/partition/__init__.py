"""From a graph to tasks: `fusion` makes groups, `chains` joins some, and `tasks` finds which are the same."""
