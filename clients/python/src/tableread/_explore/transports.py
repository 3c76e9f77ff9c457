"""Leads each HTTP client's requests for a model to the world, just above its socket.

The client's own retries, timeouts and errors stay as they are. A request that is no model's goes out for real.
"""

import asyncio
import http.client
import io
import os
import ssl
from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any

from .exchange import Exchange, Network
from .loops import real_io
from .mailbox import Event, resolve
from .patches import Original, Patches, installed
from .scheduler import local

# ruff: noqa: ANN401
RESET = "Connection reset by peer"


def _hook_httpx(patches: Patches, httpx: Any, network: Network) -> None:
    def checked(event: Event | None) -> Event:
        if event is None:
            raise httpx.ReadTimeout("timed out")
        if event["type"] == "reset":
            raise httpx.ReadError(RESET)
        return event

    class Body(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, exchange: Exchange, timeout: float | None) -> None:
            self._exchange, self._timeout = exchange, timeout

        def __iter__(self) -> Iterator[bytes]:
            while (event := checked(self._exchange.read(self._timeout)))["type"] == "data":
                yield event["bytes"]

        async def __aiter__(self) -> AsyncIterator[bytes]:
            while (event := checked(await self._exchange.read_async(self._timeout)))["type"] == "data":
                yield event["bytes"]

        def close(self) -> None:
            self._exchange.abort()

        async def aclose(self) -> None:
            self._exchange.abort()

    class RealBody(httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, stream: Any, what: str) -> None:
            self._stream, self._what, self.aclose = stream, what, stream.aclose

        async def __aiter__(self) -> AsyncIterator[bytes]:
            chunks = aiter(self._stream)
            while True:
                with real_io(self._what):
                    chunk = await anext(chunks, None)
                if chunk is None:
                    return
                yield chunk

    def opened(request: Any, body: bytes) -> Exchange | None:
        return network.open(request.method, str(request.url), request.headers, body)

    def timeout_of(request: Any) -> float | None:
        return request.extensions.get("timeout", {}).get("read")  # type: ignore[no-any-return]

    def response(request: Any, exchange: Exchange, head: Event) -> object:
        return httpx.Response(head["status"], headers=head["headers"], stream=Body(exchange, timeout_of(request)))

    @patches.around(httpx.HTTPTransport, "handle_request")
    def send(real: Original, transport: object, request: Any) -> object:
        exchange = network.may_be_for_model(request.method, str(request.url)) and opened(request, request.read())
        if not exchange:
            return real(transport, request)
        return response(request, exchange, checked(exchange.read(timeout_of(request))))

    @patches.around(httpx.AsyncHTTPTransport, "handle_async_request")
    async def send_async(real: Original, transport: object, request: Any) -> object:
        if network.may_be_for_model(request.method, str(request.url), is_async=True):
            # A real client waits for its connection first, and a cancel that is due arrives there.
            await asyncio.sleep(0)
            if exchange := opened(request, await request.aread()):
                return response(request, exchange, checked(await exchange.read_async(timeout_of(request))))
        what = f"an HTTP request to {request.url.host}"
        with real_io(what):
            reply = await real(transport, request)
        # A stream of events stays open for as long as its session does.
        if "text/event-stream" not in reply.headers.get("content-type", ""):
            reply.stream = RealBody(reply.stream, what)
        return reply


class _Wire(asyncio.Transport):
    """A connection for aiohttp, which is given the reply as HTTP/1.1, one read at a time."""

    def __init__(self, protocol: asyncio.Protocol, exchange: Exchange) -> None:
        super().__init__()
        self._protocol, self._exchange = protocol, exchange
        self._loop = asyncio.get_running_loop()
        self._is_closing = False
        protocol.connection_made(self)
        self._pump = self._loop.create_task(self._deliver())

    async def _deliver(self) -> None:
        assert local.strand
        while (event := await self._exchange.read_async(None)) and event["type"] != "reset":
            if event["type"] == "head":
                fields = {**event["headers"], "transfer-encoding": "chunked", "connection": "close"}
                lines = [f"HTTP/1.1 {event['status']} {http.client.responses.get(event['status'], 'Error')}"]
                data = "\r\n".join([*lines, *(f"{name}: {value}" for name, value in fields.items()), "", ""]).encode()
            else:
                data = b"%x\r\n%b\r\n" % (len(chunk := event.get("bytes", b"")), chunk)
            await _quiet()
            self._protocol.data_received(data)
            if event["type"] == "finish":
                return
        await _quiet()
        self._is_closing = True
        self._protocol.connection_lost(ConnectionResetError(104, RESET))

    def close(self) -> None:
        if not self._is_closing and not self._loop.is_closed():
            self._is_closing = True
            self._exchange.abort()
            self._pump.cancel()
            self._loop.call_soon(self._protocol.connection_lost, None)

    abort = close

    def is_closing(self) -> bool:
        return self._is_closing

    def _ignore(self, *_: object) -> None:
        """The request has been read from aiohttp's own objects, and the reply is in memory."""

    write = writelines = pause_reading = resume_reading = _ignore  # type: ignore[assignment]


async def _quiet() -> None:
    """Until the reader has taken what came before."""
    assert local.strand
    quiet = asyncio.get_running_loop().create_future()
    local.strand.scheduler.when_quiet.append(lambda: resolve(quiet))
    await quiet


def _hook_aiohttp(patches: Patches, aiohttp: Any, network: Network) -> None:
    @patches.around(aiohttp.BaseConnector, "connect")
    async def connect(real: Original, connector: Any, request: Any, *args: object, **kwargs: object) -> object:
        if network.may_be_for_model(request.method, str(request.url), is_async=True):
            await asyncio.sleep(0)
            body = await request.body.as_bytes() if request.body else b""
            if exchange := network.open(request.method, str(request.url), request.headers, body):
                protocol = connector._factory()
                _Wire(protocol, exchange)
                return aiohttp.connector.Connection(connector, request.connection_key, protocol, connector._loop)
        with real_io(f"an HTTP request to {request.url.host}"):
            return await real(connector, request, *args, **kwargs)


class _File(io.RawIOBase):
    """A reply's body, for urllib3."""

    def __init__(self, exchange: Exchange, timeout: float | None) -> None:
        self._exchange, self._timeout = exchange, timeout
        self._rest = b""

    def next_event(self) -> Event:
        event = self._exchange.read(self._timeout)
        if event is None:
            raise TimeoutError("timed out")
        if event["type"] == "reset":
            raise ConnectionResetError(104, RESET)
        return event

    def readinto(self, buffer: Any) -> int:
        if not self._rest and not self.closed:
            self._rest = self.next_event().get("bytes", b"")
        taken, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(taken)] = taken
        if not taken:
            self.close()
        return len(taken)

    def close(self) -> None:
        self._exchange.abort()
        super().close()


def _bytes_of(body: Any) -> bytes:
    if hasattr(body, "read"):
        body = body.read()
    parts = [body or b""] if body is None or isinstance(body, str | bytes | bytearray) else body
    return b"".join(part.encode() if isinstance(part, str) else part for part in parts)


def _hook_urllib3(patches: Patches, urllib3: Any, network: Network) -> None:
    """It is what botocore and requests send with."""

    @patches.around(urllib3.HTTPConnectionPool, "_make_request")
    def send(real: Original, pool: Any, connection: object, method: str, target: str, **options: Any) -> object:
        url = f"{pool.scheme}://{pool.host}:{pool.port}{target}" if target.startswith("/") else target
        exchange = None
        if network.may_be_for_model(method, url):
            options["body"] = _bytes_of(options.get("body"))
            headers = {
                _bytes_of(name).decode(): _bytes_of(value).decode() for name, value in options["headers"].items()
            }
            exchange = network.open(method, url, headers, options["body"])
        if not exchange:
            return real(pool, connection, method, target, **options)
        timeout = pool._get_timeout(options["timeout"])
        timeout.start_connect()
        file = _File(exchange, timeout.read_timeout if isinstance(timeout.read_timeout, int | float) else None)
        try:
            head = file.next_event()
        except TimeoutError:
            raise urllib3.exceptions.ReadTimeoutError(pool, target, "Read timed out.") from None
        kept = {name: options[name] for name in ("preload_content", "decode_content", "retries") if name in options}
        if options.get("response_conn"):
            pool._put_conn(connection)
        return urllib3.HTTPResponse(file, head["headers"], head["status"], pool=pool, request_url=target, **kept)


def _guard_http_client(patches: Patches, network: Network) -> None:
    @patches.around(http.client.HTTPConnection, "request")
    def request(
        real: Original, connection: Any, method: str, target: str, body: Any = None, *args: object, **kwargs: object
    ) -> None:
        host = getattr(connection, "_tunnel_host", None) or f"{connection.host}:{connection.port}"
        url = f"http://{host}{target}" if target.startswith("/") else target
        if network.may_be_for_model(method, url):
            body = _bytes_of(body)
            if network.is_for_model(method, url, body):
                network.stop("Send it with httpx, aiohttp, requests or an SDK, and not with urllib or http.client.")
        real(connection, method, target, body, *args, **kwargs)


def _defer_certificates(patches: Patches) -> None:
    """Each new client reads a bundle of authorities, which costs as much as a run. Only a real connection needs it."""
    uses = ("wrap_socket", "wrap_bio", "get_ca_certs", "cert_store_stats")

    @patches.around(ssl.SSLContext, "load_verify_locations")
    def load(real: Original, context: Any, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        if local.strand is None or uses[0] in vars(context) or not (cafile and os.path.isfile(cafile)):
            real(context, cafile, capath, cadata)
            return
        path = os.path.abspath(cafile)

        def use(name: str, *args: object, **kwargs: object) -> object:
            real(context, path, capath, cadata)
            for each in uses:
                vars(context).pop(each, None)
            return getattr(context, name)(*args, **kwargs)

        vars(context).update({name: partial(use, name) for name in uses})


def hook_transports(patches: Patches, network: Network) -> None:
    _defer_certificates(patches)
    _guard_http_client(patches, network)
    hooks = {"httpx": _hook_httpx, "httpx2": _hook_httpx, "aiohttp": _hook_aiohttp, "urllib3": _hook_urllib3}
    for name, hook in hooks.items():
        if module := installed(name):
            hook(patches, module, network)
