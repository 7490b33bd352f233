"""Calls into the C library: its statuses as exceptions, its handles as objects, and Ctrl-C."""

import os
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

from ._native import ffi as ffi
from ._native import lib as lib

CData: TypeAlias = Any
"""A cffi object. cffi releases the GIL for the length of each call."""


class UnknownIdError(ValueError):
    """Nobody is enrolled under that id."""


class IdInUseError(ValueError):
    """Somebody is enrolled under that id already."""


_EXCEPTIONS: dict[int, type[Exception]] = {
    lib.RFMS_ERROR_ARGUMENT: ValueError,
    lib.RFMS_ERROR_OPTION: ValueError,
    lib.RFMS_ERROR_DATA: ValueError,
    lib.RFMS_ERROR_FORMAT: ValueError,
    lib.RFMS_ERROR_RESOURCES: MemoryError,
    lib.RFMS_ERROR_UNKNOWN_ID: UnknownIdError,
    lib.RFMS_ERROR_ID_IN_USE: IdInUseError,
}

_SPELLINGS = {"sampling 'all'": "bootstrap=False", "use 'bootstrap'": "use bootstrap=True"}
"""Options that a message names, whose parameters bear no likeness to them."""

_raised: dict[int, BaseException] = {}
"""What a callback raised, by thread. It runs on the thread of its job, whose `call` raises that again."""


def raise_in_caller(_type: object, error: BaseException, _trace: object) -> None:
    """The `onerror` of a callback."""
    _raised[threading.get_ident()] = error


# Python runs signal handlers only between bytecodes of the main thread, so a job there calls an empty
# function now and then. What a handler raises in it cancels the job.
try:
    _poll = ffi.callback("rfms_progress_fn", lambda *_: 0, error=1, onerror=raise_in_caller)
except MemoryError:
    # A callback needs memory that is both writable and executable, which hardened hosts deny.
    _poll = ffi.NULL
_INTERRUPTIBLE = ffi.new("rfms_monitor *", {"progress": _poll})
_CAN_POLL = bool(_poll)


def monitor() -> CData:
    """The monitor for a job on this thread."""
    return _INTERRUPTIBLE if threading.current_thread() is threading.main_thread() else ffi.NULL


def _run_aside(function: CData, arguments: tuple[object, ...]) -> int:
    """Runs a job on another thread, so that this one can handle signals without a callback."""
    cancel = ffi.gc(lib.rfms_cancel_new(), lib.rfms_cancel_free)
    watcher = ffi.new("rfms_monitor *", {"cancel": cancel})
    with ThreadPoolExecutor(1) as thread:
        try:
            return int(
                thread.submit(
                    function, *(watcher if it is _INTERRUPTIBLE else it for it in arguments)
                ).result()
            )
        finally:
            lib.rfms_cancel_set(cancel)


def call(function: CData, *arguments: object) -> None:
    """Calls a function that returns a status and takes `rfms_error **` last."""
    out = ffi.new("rfms_error **")
    if _CAN_POLL or not any(argument is _INTERRUPTIBLE for argument in arguments):
        status = function(*arguments, out)
    else:
        status = _run_aside(function, (*arguments, out))
    if status == lib.RFMS_OK:
        return
    error = ffi.gc(out[0], lib.rfms_error_free)
    if status in (lib.RFMS_CANCELLED, lib.RFMS_ERROR_CALLBACK):
        raise _raised.pop(threading.get_ident())
    message = text(lib.rfms_error_message(error))
    if status == lib.RFMS_ERROR_IO:
        raise OSError(lib.rfms_error_system_code(error), message)
    if status == lib.RFMS_ERROR_OPTION:
        for option, parameter in _SPELLINGS.items():
            message = message.replace(option, parameter)
    raise _EXCEPTIONS.get(status, RuntimeError)(message)


def make(kind: str, function: CData, *arguments: object) -> CData:
    """Calls a function whose output is an `rfms_<kind> *`, which is freed with the object returned."""
    out = ffi.new(f"rfms_{kind} **")
    call(function, *arguments, out)
    return ffi.gc(out[0], getattr(lib, f"rfms_{kind}_free"))


def make_bytes(function: CData, *arguments: object) -> bytes:
    """Calls a function whose output is an `rfms_bytes *`."""
    record = make("bytes", function, *arguments)
    return bytes(ffi.buffer(record.data, record.size))


def ask(function: CData, *arguments: object) -> float:
    """Calls a function whose output is a `double`."""
    out = ffi.new("double *")
    call(function, *arguments, out)
    return float(out[0])


def save_report(html: str, path: str | os.PathLike[str]) -> None:
    call(lib.rfms_report_save, c_text(html), c_path(path))


def options(kind: str, values: Mapping[str, object], preset: str = "") -> CData:
    """An `rfms_<kind>_options *`. Keys have underscores for dashes, and None leaves the default."""
    prefix = f"rfms_{kind}_options"
    handle = ffi.gc(getattr(lib, f"{prefix}_new{preset}")(), getattr(lib, f"{prefix}_free"))
    set_option = getattr(lib, f"{prefix}_set")
    for key, value in values.items():
        if value is not None:
            value = ",".join(map(_list_item, value)) if isinstance(value, list | tuple) else value
            shown = str(value).lower() if isinstance(value, bool) else str(value)
            call(set_option, handle, c_text(key.replace("_", "-")), c_text(shown))
    return handle


def _list_item(item: object) -> str:
    text = str(item)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def c_text(value: str) -> bytes:
    if "\0" in value:
        raise ValueError(f"{value!r} holds a NUL character")
    return value.encode()


def c_path(path: str | os.PathLike[str]) -> bytes:
    return c_text(os.fspath(path))


def text(pointer: CData) -> str:
    decoded: str = ffi.string(pointer).decode()
    return decoded


def texts(strings: CData) -> list[str]:
    """The texts of an `rfms_strings`."""
    return [text(item) for item in items(strings.items, strings.count)]


def items(pointer: CData, count: int) -> list[Any]:
    """The items of an array in a record. Structs among them last only as long as the record."""
    return list(ffi.unpack(pointer, count)) if count and pointer else []
