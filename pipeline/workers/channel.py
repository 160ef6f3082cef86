"""Messages between the coordinator and a worker that it started, over a socket pair that only they hold.

A message is a pickle. Regions of shared memory in it travel beside it, as file descriptors.
"""

from __future__ import annotations

import io
import os
import pickle
import socket
import struct
from collections.abc import Sequence
from typing import Any

from stages.flow.tensors import Region

_HEADER = struct.Struct("<Q")
_MOST_REGIONS = 16


def send(connection: socket.socket, message: object) -> None:
    data, regions = dumps(message)
    socket.send_fds(connection, [_HEADER.pack(len(data))], [region.descriptor for region in regions])
    connection.sendall(data)


def receive(connection: socket.socket) -> Any:
    """Raises EOFError when the other side has gone."""
    header, descriptors, _, _ = socket.recv_fds(connection, _HEADER.size, _MOST_REGIONS)
    regions = [Region(descriptor) for descriptor in descriptors]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    if len(header) < _HEADER.size:
        raise EOFError
    data = bytearray(*_HEADER.unpack(header))
    rest = memoryview(data)
    while rest:
        if not (count := connection.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return loads(data, regions)


def dumps(message: object) -> tuple[bytes, list[Region]]:
    """A pickle that names its regions by their places in the list."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.dump(message)
    return buffer.getvalue(), pickler.regions


def loads(data: bytes | bytearray, regions: Sequence[Region]) -> Any:
    return _Unpickler(data, regions).load()


def perform(pickled: bytes, regions: Sequence[Region]) -> tuple[bytes, list[Region]]:
    """A call that reaches its worker through a process which reads neither it nor its result."""
    function, arguments = loads(pickled, regions)
    return dumps(function(*arguments))


class _Pickler(pickle.Pickler):
    """`persistent_id` would be simpler, and would be asked about every number and string."""

    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer, pickle.HIGHEST_PROTOCOL)
        self.regions: list[Region] = []

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, Region):
            return NotImplemented
        self.regions.append(value)
        return Region, (len(self.regions) - 1,)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes | bytearray, regions: Sequence[Region]) -> None:
        super().__init__(io.BytesIO(data))
        self._regions = regions

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._regions.__getitem__ if found is Region else found
