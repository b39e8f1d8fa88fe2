"""What happens when the process forks or exits."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import multiprocessing.util
import os
import signal
import socket
import sys
import threading
import weakref
from collections.abc import Iterator
from typing import Any, Callable, Generic, Protocol, TypeVar

T = TypeVar("T")


class Finisher(Protocol):
    def finish(self) -> None: ...


_sockets: weakref.WeakValueDictionary[int, socket.socket] = weakref.WeakValueDictionary()
_finishers: weakref.WeakValueDictionary[int, Finisher] = weakref.WeakValueDictionary()
_exiting_pid = 0


class PerProcess(Generic[T]):
    """A value that a forked child makes anew.

    It goes by the process id, since servers that fork from C may run no fork hooks.
    """

    def __init__(self, make: Callable[[T | None], T]) -> None:
        """`make` takes the parent's value, if there is one."""
        self._make = make
        self._by_pid = {os.getpid(): make(None)}

    def get(self) -> T:
        pid, by_pid = os.getpid(), self._by_pid
        if pid not in by_pid:
            # setdefault picks one winner among threads without a lock, which the parent might have held.
            self._by_pid = {pid: by_pid.setdefault(pid, self._make(list(by_pid.values())[-1]))}
        return by_pid[pid]


def close_in_children(sock: socket.socket) -> None:
    _sockets[id(sock)] = sock


def finish_at_exit(finisher: Finisher) -> None:
    _finishers[id(finisher)] = finisher


def exiting() -> bool:
    return _exiting_pid == os.getpid()


def _finish_all() -> None:
    global _exiting_pid
    _exiting_pid = os.getpid()
    for reference in _finishers.valuerefs():
        if finisher := reference():
            finisher.finish()


def finish_when_terminated() -> None:
    """A Pool ends its workers with SIGTERM. An application's own handling of that is left alone."""
    in_worker = multiprocessing.current_process().daemon and threading.current_thread() is threading.main_thread()
    if not in_worker or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        return
    signal.signal(signal.SIGTERM, _on_termination)
    # A handler must wait for the main thread, which may be stuck in native code.
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    if (earlier := signal.set_wakeup_fd(waker.fileno())) != -1:
        signal.set_wakeup_fd(earlier)
    else:
        threading.Thread(target=_watch, args=(woken, waker), name="evenhand-watcher", daemon=True).start()


class _SignalsToRaise(list[int]):
    """Takes the place of uvicorn's list of them, which it goes through once it has shut down."""

    def __reversed__(self) -> Iterator[int]:
        if signal.SIGTERM in self:
            _finish_all()
        return super().__reversed__()


def finish_with_uvicorn() -> bool:
    """After a graceful shutdown uvicorn raises SIGTERM again, so that no exit handler runs.

    A handler of our own would not do: only the main thread can set one, and uvicorn puts back the one that it found.
    But its server can be reached from any thread, through its handler. Returns whether one is serving.
    """
    if "uvicorn" not in sys.modules:
        return False
    server: Any = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    captured = getattr(server, "_captured_signals", None)
    if type(captured) is list:
        server._captured_signals = _SignalsToRaise(captured)
    return captured is not None


def _on_termination(*_: object) -> None:
    # Not in this thread, which may have been interrupted in the middle of a flush.
    _thread.start_new_thread(_finish_and_die, ())


def _watch(woken: socket.socket, _kept_open: socket.socket) -> None:
    while signal.SIGTERM not in woken.recv(64) or signal.getsignal(signal.SIGTERM) is not _on_termination:
        pass
    _finish_and_die()


def _finish_and_die() -> None:
    try:
        _finish_all()
    finally:
        os._exit(128 + signal.SIGTERM)


def _forget_termination() -> None:
    if signal.getsignal(signal.SIGTERM) is _on_termination:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.set_wakeup_fd(-1)


def _close_inherited_sockets() -> None:
    # Closing a copy sends nothing, so the parent's connection goes on.
    for reference in _sockets.valuerefs():
        if sock := reference():
            with contextlib.suppress(OSError):
                sock.close()


def _finish_with_worker(_: object = None) -> None:
    """Workers of multiprocessing skip atexit, and forget their parent's finalizers."""
    multiprocessing.util.Finalize(None, _finish_all, exitpriority=-100)


atexit.register(_finish_all)
_finish_with_worker()
multiprocessing.util.register_after_fork(_finish_with_worker, _finish_with_worker)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited_sockets)
    os.register_at_fork(after_in_child=_forget_termination)
