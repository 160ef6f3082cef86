"""Messages between the coordinator and a worker that it started, over a socket pair that only they hold.

A message is a pickle. Regions of shared memory in it travel beside it, as file descriptors.
"""

from __future__ import annotations

import io
import os
import pickle
import socket
import struct
from typing import Any

from stages.ir.shared import Region

_HEADER = struct.Struct("<Q")
_MOST_REGIONS = 16


def send(connection: socket.socket, message: object) -> None:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.dump(message)
    socket.send_fds(connection, [_HEADER.pack(buffer.tell())], pickler.descriptors)
    connection.sendall(buffer.getbuffer())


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
    return _Unpickler(data, regions).load()


class _Pickler(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer, pickle.HIGHEST_PROTOCOL)
        self.descriptors: list[int] = []

    def persistent_id(self, value: object) -> int | None:
        if not isinstance(value, Region):
            return None
        self.descriptors.append(value.descriptor)
        return len(self.descriptors) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytearray, regions: list[Region]) -> None:
        super().__init__(io.BytesIO(data))
        self._regions = regions

    def persistent_load(self, number: int) -> Region:
        return self._regions[number]
