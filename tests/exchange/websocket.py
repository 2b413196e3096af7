"""The server's end of a websocket (RFC 6455), over an accepted HTTP connection."""

import base64
import hashlib
import json
import socket
import struct
import threading
from contextlib import suppress

TEXT, CLOSE, PING, PONG = 1, 8, 9, 10
_GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def accept_key(key):
    return base64.b64encode(hashlib.sha1(key.encode() + _GUID).digest()).decode()


def frame(payload, opcode=TEXT):
    if isinstance(payload, dict):
        payload = json.dumps(payload, separators=(",", ":"))
    if isinstance(payload, str):
        payload = payload.encode()
    if len(payload) < 126:
        return struct.pack("!BB", 0x80 | opcode, len(payload)) + payload
    if len(payload) < 2**16:
        return struct.pack("!BBH", 0x80 | opcode, 126, len(payload)) + payload
    return struct.pack("!BBQ", 0x80 | opcode, 127, len(payload)) + payload


class WebSocket:
    """`muted` makes it a dead link: open, and silent even to pings."""

    def __init__(self, connection, reader, path):
        self._connection, self._reader, self.path = connection, reader, path
        self._writing = threading.Lock()
        self._ponged = threading.Event()
        self.subscribed = threading.Event()
        self.closed = self.muted = self.greeted = False
        self.feeds, self.sequence = [], -1

    def send(self, *messages):
        self.write(b"".join(map(frame, messages)))

    def write(self, frames):
        if frames and not self.muted:
            with self._writing, suppress(OSError):
                self._connection.sendall(frames)

    def messages(self):
        """Yield the client's text messages until the connection ends."""
        try:
            while len(head := self._reader.read(2)) == 2:
                opcode, length = head[0] & 15, head[1] & 127
                if length >= 126:
                    length = int.from_bytes(
                        self._reader.read(2 if length == 126 else 8)
                    )
                mask, masked = self._reader.read(4), self._reader.read(length)
                payload = bytes(byte ^ mask[i % 4] for i, byte in enumerate(masked))
                if opcode == TEXT:
                    yield payload.decode()
                elif opcode == PONG:
                    self._ponged.set()
                else:
                    self.write(frame(payload, PONG if opcode == PING else CLOSE))
                    if opcode == CLOSE:
                        return
        finally:
            self.closed = True
            self._ponged.set()

    def wait_until_read(self):
        """A client answers a ping only after it has read all that came before."""
        self._ponged.clear()
        if not self.closed and not self.muted:
            self.write(frame(b"", PING))
            assert self._ponged.wait(60)

    def drop(self):
        """Cut the connection without a word."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)
        self.muted = True
