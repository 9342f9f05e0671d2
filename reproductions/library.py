"""A build of SQLite through its C interface, on real files, with hooks on its system calls."""

import ctypes
import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_ssize_t, c_void_p
from pathlib import Path
from typing import Any

ROW, DONE = 100, 101
READ_WRITE_CREATE_URI = 0x46

# The place of xSetSystemCall in `sqlite3_vfs` on a 64-bit machine, counted in pointers.
SET_SYSTEM_CALL = 18

TRANSFER = (c_ssize_t, c_int, c_void_p, c_size_t, c_int64)
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "pread": TRANSFER,
    "pwrite": TRANSFER,
    "ftruncate": (c_int, c_int, c_int64),
    "unlink": (c_int, c_char_p),
    "munmap": (c_int, c_void_p, c_size_t),
}

libc = ctypes.CDLL(None, use_errno=True)
api = libc


def load(path: Path) -> str:
    """Makes it the library of all connections, and gives its version."""
    global api
    api = ctypes.CDLL(str(path.resolve()))
    api.sqlite3_libversion.restype = c_char_p
    api.sqlite3_errmsg.restype = c_char_p
    api.sqlite3_column_text.restype = c_char_p
    api.sqlite3_vfs_find.restype = ctypes.POINTER(c_void_p)
    return str(api.sqlite3_libversion().decode())


class Connection:
    """An answer is text: rows as `a|b, c|d`, or `no rows`, or `error: ` and the message."""

    def __init__(self, path: str, *statements: str) -> None:
        self.handle = c_void_p()
        api.sqlite3_open_v2(path.encode(), ctypes.byref(self.handle), READ_WRITE_CREATE_URI, None)
        self.run(*statements)

    def run(self, *statements: str) -> str:
        """Goes on after an error, and gives the last statement's answer."""
        answer = ""
        for sql in statements:
            statement = self.prepare(sql)
            answer = self.finish(statement) if statement else self.error()
        return answer

    def prepare(self, sql: str) -> c_void_p:
        statement = c_void_p()
        api.sqlite3_prepare_v2(self.handle, sql.encode(), -1, ctypes.byref(statement), None)
        return statement

    def leave_open(self, query: str) -> None:
        """Reads its first row, and no more."""
        api.sqlite3_step(self.prepare(query))

    def finish(self, statement: c_void_p) -> str:
        rows = []
        while (code := api.sqlite3_step(statement)) == ROW:
            columns = range(api.sqlite3_column_count(statement))
            values = [api.sqlite3_column_text(statement, column) or b"" for column in columns]
            rows.append(b"|".join(values).decode(errors="replace"))
        answer = self.error() if code != DONE else ", ".join(rows) if rows else "no rows"
        api.sqlite3_finalize(statement)
        return answer

    def error(self) -> str:
        return f"error: {api.sqlite3_errmsg(self.handle).decode()}"

    def is_in_transaction(self) -> bool:
        return not api.sqlite3_get_autocommit(self.handle)

    def close(self) -> None:
        api.sqlite3_close(self.handle)


@contextmanager
def before(
    call: str, hook: Callable[..., bool | None], error: int = errno.ESTALE
) -> Iterator[None]:
    """The hook gets the arguments of each such call of the Unix VFS. True makes the call fail.

    The error is not EIO by default, which the VFS reports from a read as a damaged file system."""
    signature = ctypes.CFUNCTYPE(*SIGNATURES[call], use_errno=True)
    real = signature((call, libc))

    def hooked(*arguments: object) -> int:
        if hook(*arguments):
            ctypes.set_errno(error)
            return -1
        return int(real(*arguments))

    vfs, callback = api.sqlite3_vfs_find(None), signature(hooked)
    replace = ctypes.CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p)(vfs[SET_SYSTEM_CALL])
    for name in (call, f"{call}64"):
        replace(vfs, name.encode(), ctypes.cast(callback, c_void_p))
    try:
        yield
    finally:
        for name in (call, f"{call}64"):
            replace(vfs, name.encode(), None)


@contextmanager
def failing(call: str, nth: int = 1) -> Iterator[None]:
    """The nth such call fails, counted from 1."""
    calls = iter(range(1, 2**63))
    with before(call, lambda *_: next(calls) == nth):
        yield


def name_of(descriptor: int) -> str:
    return os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}"))
