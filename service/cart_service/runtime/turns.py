"""Quick requests take turns, so that they do not trade the GIL at each system call."""

import threading

TURN_SECONDS = 0.005

_last_finished = threading.Lock()
_mine = threading.local()


def take() -> None:
    """Wait for the request before this one to give up its turn, but for no longer than `TURN_SECONDS`."""
    global _last_finished
    _mine.finished = finished = threading.Lock()
    finished.acquire()
    earlier, _last_finished = _last_finished, finished
    earlier.acquire(timeout=TURN_SECONDS)


def give_up() -> None:
    """Let the next request go on, because this one has ended or is about to wait."""
    if finished := vars(_mine).pop("finished", None):
        finished.release()


def let_the_line_pass() -> None:
    """Wait until each request that is in line now has given up its turn."""
    take()
    give_up()
