"""Trace format 1, written from docs/formats.md alone, for traces that no card gives."""

import lzma
import struct
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "traces"
PREAMBLE = b"ridgeline-trace\n" + struct.pack("<II", 1, 0)
END, RUN, PROCESS, NAME, CARD, CALL, KERNEL, COPY, FAILURE = range(1, 10)
INSIDE, SAMPLE, INSTRUCTION, ACCESSES, EXECUTIONS = range(10, 15)
STARTUP, LOAD, ALLOCATE, FREE, COPYING, LAUNCH, WAIT = 1, 4, 5, 6, 9, 11, 13
UP, DOWN = 1, 2
EPOCH = 10**12


def recorded(name):
    return lzma.decompress((FOLDER / f"{name}.trace.xz").read_bytes())


def record(kind, body=b""):
    body += bytes(-(len(body) + 4) % 8)
    return struct.pack("<HH", kind, len(body) + 4) + body


def records(data):
    """Each record's kind and body."""
    at = len(PREAMBLE)
    while at < len(data):
        kind, size = struct.unpack_from("<HH", data, at)
        yield kind, data[at + 4 : at + size]
        at += size


def rewritten(data, change):
    """`change` gets each record's kind and body, and returns a body, or None to leave it out."""
    bodies = ((kind, change(kind, body)) for kind, body in records(data))
    return PREAMBLE + b"".join(record(kind, body) for kind, body in bodies if body is not None)


class Trace:
    """One process that does one thing after another. Times are in microseconds."""

    def __init__(self, f32_per_f64=2, is_measured=True, dropped=0):
        self.now, self.names, self.correlation = 1, {}, 0
        limits = (8, 6, 100, 1024, 101376, 1536, 16, 65536, 102400, 1024)
        clocks = (1_000_000, 5_000_000, 256, f32_per_f64, 4_000_000, 0)
        roofs = (10**12, 10**13, 10**11, 10**10, 10**10) if is_measured else (0,) * 5
        self.body = [
            record(PROCESS, struct.pack("<IQQ4I", 2, dropped, EPOCH, 130001, 0, 0, 0)),
            record(CARD, struct.pack("<I96s16I5Q", 0, b"Card", *limits, *clocks, *roofs)),
        ]

    def name(self, text):
        if text not in self.names:
            self.names[text] = len(self.names) + 1
            self.body.append(record(NAME, text if isinstance(text, bytes) else text.encode()))
        return self.names[text]

    def span(self, length):
        start, self.now = self.now, self.now + length
        return struct.pack("<IQQ", self.correlation, EPOCH + start * 1000, EPOCH + self.now * 1000)

    def host(self, length):
        self.now += length
        return self

    def call(self, name, role, length, size=0, address=0):
        self.correlation += 1
        fields = struct.pack("<4I3Q", self.name(name), 2, role, 0, size, address, 0)
        self.body.append(record(CALL, self.span(length) + fields))
        return self

    def kernel(self, name, length, blocks=10_000, threads=256, registers=32, shared=0, local=0):
        self.call("cudaLaunchKernel", LAUNCH, 2)
        shape = (blocks, 1, 1, threads, 1, 1, registers, shared, local)
        fields = struct.pack("<12I", self.name(name), 0, 7, *shape)
        self.body.append(record(KERNEL, self.span(length) + fields))
        return self

    def copy(self, direction, size, length, stream=7, is_pageable=False, address=0):
        self.call("cudaMemcpy", COPYING, 0, size, address)
        fields = struct.pack("<Q4I", size, 0, stream, direction, is_pageable)
        self.body.append(record(COPY, self.span(length) + fields))
        return self

    def failure(self, call, error, grid=(0, 0, 0), block=(0, 0, 0), size=0):
        fields = (error, EPOCH + self.now * 1000, self.name(call), 0, *grid, *block, size)
        self.body.append(record(FAILURE, struct.pack("<IQ8IQ", *fields)))
        return self

    def data(self, exit_status=0):
        run = struct.pack("<IQQ4I", 1, EPOCH, EPOCH + self.now * 1000, 1, exit_status, 0, 0)
        heading = [PREAMBLE, record(NAME, b"./program"), record(RUN, run)]
        return b"".join([*heading, *self.body, record(END)])
