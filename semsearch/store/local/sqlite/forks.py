"""Keeps SQLite's connections out of a forked child.

A child inherits SQLite's belief that it holds the parent's file locks, but not the locks, and any mutex that another
thread holds stays locked for ever. So a fork waits until no thread is inside SQLite, and closes the idle connections.
"""

import os
import threading
import weakref
from collections import Counter
from typing import Protocol

_HOLD_BACK_SECONDS = 1.0  # how long a waiting fork delays a new transaction, so that a busy server cannot starve it


class Forkable(Protocol):
    """An owner of connections."""

    def disconnect(self) -> None:
        """Close the idle connections."""

    def after_fork_in_child(self) -> None:
        """Close the connections that suspended iterators hold."""


class _Gate:
    """A context that any number of threads may be in, and that a fork waits to be empty."""

    def __init__(self) -> None:
        self.owners: weakref.WeakSet[Forkable] = weakref.WeakSet()
        self._reset()

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._condition:
            if self._forking and thread not in self._forking and thread not in self._depths:
                self._condition.wait_for(lambda: not self._forking, _HOLD_BACK_SECONDS)
            self._depths[thread] += 1

    def __exit__(self, *exception: object) -> None:
        thread = threading.get_ident()
        with self._condition:
            self._depths[thread] -= 1
            if self._depths[thread] <= 0:
                del self._depths[thread]
                self._condition.notify_all()

    def before_fork(self) -> None:
        """Wait for the other threads to leave. The lock stays held until the fork is over."""
        self._condition.acquire()
        self._forking.add(threading.get_ident())
        self._condition.wait_for(lambda: self._depths.keys() <= self._forking)
        for owner in list(self.owners):
            owner.disconnect()

    def after_fork_in_parent(self) -> None:
        """Let the other threads in again."""
        self._forking.discard(threading.get_ident())
        self._condition.notify_all()
        self._condition.release()

    def after_fork_in_child(self) -> None:
        """Start afresh, with no connections."""
        self._reset()
        for owner in list(self.owners):
            owner.after_fork_in_child()

    def _reset(self) -> None:
        self._condition = threading.Condition()
        self._depths = Counter[int]()  # by thread
        self._forking: set[int] = set()


fork_gate = _Gate()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=fork_gate.before_fork,
        after_in_parent=fork_gate.after_fork_in_parent,
        after_in_child=fork_gate.after_fork_in_child,
    )
