"""gunicorn's threaded worker, changed so that quiet clients cannot hold up the others, and busy ones cost less.

In gunicorn's own, a connection that sends nothing holds a thread for 5 s, and one that is slow to close stops the loop
for 2 s. Every request also goes from the loop to a thread and back, which takes longer than a prediction.
"""

import select
import socket
import sys
import time
from functools import partial
from selectors import EVENT_READ
from typing import Any

from gunicorn.http import wsgi
from gunicorn.util import close_graceful
from gunicorn.workers.gthread import TConn, ThreadWorker

from cart_service.runtime import turns

LAST_CALL_SECONDS = 1.0
LINGER_MILLISECONDS = 20
SHORT_BODY_BYTES = 2**16


class OnePacket(wsgi.Response):
    """Sends a short body together with its headers, which spares both sides a system call."""

    headers_sent: bool

    def write(self, arg: bytes) -> None:
        if self.headers_sent or self._omits_body or not len(arg) == self.response_length <= SHORT_BODY_BYTES:
            super().write(arg)
            return
        head = "".join([*self.default_headers(), *(f"{name}: {value}\r\n" for name, value in self.headers), "\r\n"])
        self.headers_sent, self.sent = True, len(arg)
        self.sock.sendall(head.encode("latin-1") + arg)


class Threads(ThreadWorker):
    def run(self) -> None:
        wsgi.Response = OnePacket
        # A request reads two dozen settings, and gunicorn would search for each.
        self.cfg.__dict__.update({name: setting.get() for name, setting in self.cfg.settings.items()})
        super().run()

    def enqueue_req(self, conn: TConn) -> None:
        """Leave a new connection with the poller until it sends something."""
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
        """Keep a connection on this thread while its requests come quickly, and wait here for it to close too."""
        incoming = select.poll()
        incoming.register(conn.sock, select.POLLIN)
        while (keep_open := self._handle_in_turn(conn)) and self._may_linger(conn):
            if not incoming.poll(LINGER_MILLISECONDS):
                break
        if not keep_open:
            # Reading on for a moment lets the sender of a refused upload finish, and so see the answer.
            close_graceful(conn.sock, max_drain=sys.maxsize)
            conn.sock = socket.socket()  # the loop will close this stand-in, which takes no time
        return keep_open

    def _handle_in_turn(self, conn: TConn) -> Any:
        turns.take()
        try:
            return super().handle(conn)
        finally:
            turns.give_up()

    def _keepalive_after(self, conn: TConn, keepalive: bool) -> bool:
        """Skip the draining of a body that has been read to its end."""
        is_read = keepalive and getattr(conn.parser.mesg.body.reader, "length", None) == 0
        return is_read or super()._keepalive_after(conn, keepalive)

    def _may_linger(self, conn: TConn) -> bool:
        """Do not wait when threads are scarce, or when the next request is in the buffer, where polling misses it."""
        busy = self.nr_conns - len(self.keepalived_conns) - len(self.pending_conns)
        return self.alive and busy < self.cfg.threads and not conn.parser.unreader.buf.getvalue()
