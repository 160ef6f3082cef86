"""Importing Paddle's inference models, with no paddlepaddle installed.

`layouts` finds the files. `protobuf` and `pir` read the two formats of program into the one form of `program`, and
`importer` has the table of converters that turns that into a graph.
"""

from stages.create.frontends.paddle.blueprint import open_paddle
from stages.create.frontends.paddle.layouts import is_paddle

__all__ = ["is_paddle", "open_paddle"]
