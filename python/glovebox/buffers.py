"""Gives the library the caller's bytes where they lie. ctypes alone would copy those that are read-only."""

from __future__ import annotations

import ctypes

# A private view of the interpreter's functions, whose signatures nobody else can change.
_python = ctypes.PyDLL(None, handle=ctypes.pythonapi._handle)
_python.PyObject_GetBuffer.argtypes = (ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_python.PyBuffer_Release.argtypes = (ctypes.c_void_p,)
_python.PyBuffer_Release.restype = None
_python.PyByteArray_FromStringAndSize.argtypes = (ctypes.c_void_p, ctypes.c_ssize_t)
_python.PyByteArray_FromStringAndSize.restype = ctypes.py_object
_python.madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)

HUGE_PAGE, MADV_HUGEPAGE = 2 << 20, 14
_Buffer = ctypes.c_size_t * 11  # a Py_buffer, which starts with the address


class Pinned:
    """`with Pinned(data) as address:`"""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data, self._buffer = data, _Buffer()

    def __enter__(self) -> int:
        _python.PyObject_GetBuffer(self._data, self._buffer, 0)
        return int(self._buffer[0])

    def __exit__(self, *exception: object) -> None:
        _python.PyBuffer_Release(self._buffer)


def allocate(size: int) -> bytearray:
    """The caller must fill all of it. Clearing it first would hold an event loop up, and small pages would
    cost more to fault in than to fill."""
    contents: bytearray = _python.PyByteArray_FromStringAndSize(None, size)
    if size >= 2 * HUGE_PAGE:
        with Pinned(memoryview(contents)) as address:
            skipped = -address % HUGE_PAGE
            _python.madvise(address + skipped, (size - skipped) // HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE)
    return contents
