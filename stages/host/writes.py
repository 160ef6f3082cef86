"""Telling whether an array has changed, whoever wrote to it and however.

A hash decides. To spare reading a large array each time, Linux 6.7 and later can note which of its pages are written:
userfaultfd protects them, the kernel lifts that from a page at its first write, and PAGEMAP_SCAN finds such pages. No
signal or thread is involved. Where that is not to be had, as under Docker's default rules, the array is read whole.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import functools
import mmap
import os
import platform
import re
import struct
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import xxhash
from numpy.lib.stride_tricks import as_strided

from stages.host.forks import fork_safe

_LEAST_TRACKED = 1 << 16  # bytes; fewer are hashed as quickly as the kernel is asked
_USERFAULTFD = {"x86_64": 323, "aarch64": 282}
# From linux/userfaultfd.h and linux/fs.h.
_UFFDIO_API, _UFFDIO_REGISTER, _PAGEMAP_SCAN = 0xC018AA3F, 0xC020AA00, 0xC0606610
_UFFD_API, _UFFD_USER_MODE_ONLY, _UFFDIO_REGISTER_MODE_WP = 0xAA, 1, 2
_UFFD_FEATURE_WP_UNPOPULATED, _UFFD_FEATURE_WP_ASYNC = 1 << 13, 1 << 15
_PM_SCAN_WP_MATCHING, _PM_SCAN_CHECK_WPASYNC, _PAGE_IS_WRITTEN = 1, 2, 2

_lock = fork_safe(threading.RLock())
_tracked: weakref.WeakSet[Watch] = weakref.WeakSet()


class _Pages:
    """Of this process. Any method raises OSError if the system does not allow it."""

    def __init__(self) -> None:
        call = ctypes.CDLL(None, use_errno=True).syscall
        with contextlib.ExitStack() as undo:
            self._faults = call(_USERFAULTFD[platform.machine()], os.O_CLOEXEC | _UFFD_USER_MODE_ONLY)
            if self._faults < 0:
                raise OSError(ctypes.get_errno(), "no userfaultfd")
            undo.callback(os.close, self._faults)
            _control(self._faults, _UFFDIO_API, _UFFD_API, _UFFD_FEATURE_WP_UNPOPULATED | _UFFD_FEATURE_WP_ASYNC, 0)
            self._map = os.open("/proc/self/pagemap", os.O_RDONLY)
            undo.pop_all()
        self._found = (ctypes.c_uint64 * 3)()

    def _scan(self, pages: range, flags: int, found: int) -> int:
        limits = pages.start, pages.stop, 0, found, bool(found), 0
        masks = 0, _PAGE_IS_WRITTEN, 0, _PAGE_IS_WRITTEN
        return _control(self._map, _PAGEMAP_SCAN, 96, flags | _PM_SCAN_CHECK_WPASYNC, *limits, *masks)

    def are_unwritten(self, pages: range) -> bool:
        try:
            return not self._scan(pages, 0, ctypes.addressof(self._found))
        except OSError:  # they have not been protected, or that was before a fork
            return False

    def protect(self, pages: range) -> None:
        _control(self._faults, _UFFDIO_REGISTER, pages.start, len(pages), _UFFDIO_REGISTER_MODE_WP, 0)
        self._scan(pages, _PM_SCAN_WP_MATCHING, 0)


def _control(descriptor: int, request: int, *words: int) -> int:
    return int(fcntl.ioctl(descriptor, request, bytearray(struct.pack(f"{len(words)}Q", *words))))


@functools.cache
def _pages_of(process: int) -> _Pages | None:
    """A forked child's descriptors would speak of its parent's memory."""
    if sys.platform == "linux" and platform.machine() in _USERFAULTFD:
        with contextlib.suppress(OSError):
            return _Pages()
    return None


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _is_shared(pages: range) -> bool:
    """Then it may be written through another mapping, of which this one's protection knows nothing."""
    shared = re.findall(rb"\n(\w+)-(\w+) ...s", b"\n" + Path("/proc/self/maps").read_bytes())
    return any(_overlap(pages, range(int(start, 16), int(stop, 16))) for start, stop in shared)


class Watch:
    """On all the memory from an array's first element to its last, which it keeps alive. No stride may be negative."""

    def __init__(self, array: npt.NDArray[Any]) -> None:
        start, stop = np.lib.array_utils.byte_bounds(array) if array.size else (0, 0)
        first = array[(np.newaxis, *[slice(1)] * array.ndim)].reshape(-1).view(np.uint8)
        self._bytes = as_strided(first, (stop - start,), (1,)).data
        # Other data lies on the pages at the two ends, so those parts are always read.
        self._pages = range((start // mmap.PAGESIZE + 1) * mmap.PAGESIZE, (stop - 1) // mmap.PAGESIZE * mmap.PAGESIZE)
        self._ends = self._bytes[: self._pages.start - start], self._bytes[self._pages.stop - start :]
        self._is_tracked = len(self._pages) >= _LEAST_TRACKED and bool(_pages_of(os.getpid()))
        self._is_tracked = self._is_tracked and not _is_shared(self._pages)
        self._inner = b""  # the digest of the pages, or empty if they must be read again
        self._first = self._digests()

    def has_changed(self) -> bool:
        """Whether it differs from what it was when the watch began."""
        return self._digests() != self._first

    def _digests(self) -> list[bytes]:
        if not self._is_tracked:
            return [xxhash.xxh3_128_digest(self._bytes)]
        with _lock:
            return [self._inner_digest(), *map(xxhash.xxh3_128_digest, self._ends)]

    def _inner_digest(self) -> bytes:
        if not (pages := _pages_of(os.getpid())) or not pages.are_unwritten(self._pages):
            for each in (self, *_tracked):  # protecting the pages again hides the write from the others too
                if _overlap(each._pages, self._pages):
                    each._inner = b""
            with contextlib.suppress(OSError):  # they are then read every time
                if pages:
                    pages.protect(self._pages)
        if not self._inner:
            _tracked.add(self)
            self._inner = xxhash.xxh3_128_digest(self._bytes[len(self._ends[0]) :][: len(self._pages)])
        return self._inner
