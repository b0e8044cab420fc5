"""gunicorn's threaded worker, changed so that quiet clients cannot hold up the others.

As it comes, a connection that sends nothing holds a thread for 5 s, and one that is slow to close stops the loop for 2.
"""

import socket
import time
from contextlib import suppress
from functools import partial
from selectors import EVENT_READ
from typing import Any

from gunicorn.util import close_graceful
from gunicorn.workers.gthread import TConn, ThreadWorker

LAST_CALL_SECONDS = 1.0


class Threads(ThreadWorker):
    def enqueue_req(self, conn: TConn) -> None:
        """Leave a new connection with the poller until it has something to say."""
        if conn.initialized or conn.data_ready:
            super().enqueue_req(conn)
        else:
            conn.set_timeout()
            self.pending_conns.append(conn)
            self.poller.register(conn.sock, EVENT_READ, partial(self.on_pending_socket_readable, conn))

    def murder_pending(self) -> None:
        """Do not let a silent connection delay a shutdown."""
        if not self.alive:
            for conn in self.pending_conns:
                conn.timeout = min(conn.timeout, time.monotonic() + LAST_CALL_SECONDS)
        super().murder_pending()

    def handle(self, conn: TConn) -> Any:
        """Wait for the client's goodbye on this thread, and leave the loop nothing to wait for."""
        if not (keep_open := super().handle(conn)):
            with suppress(OSError):
                close_graceful(conn.sock.dup())
                conn.sock.shutdown(socket.SHUT_RD)
        return keep_open
