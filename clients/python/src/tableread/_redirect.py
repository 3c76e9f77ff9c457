"""Sends a request to another URL than its client was given, in the HTTP libraries that the model SDKs use.

The patches sit in each library's own network transport, so a test's fake transport is left alone. A redirected request
goes straight to its new URL, since the client may have been made with a proxy.
"""

# ruff: noqa: ANN401 (these libraries may be absent, so their types are too)

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from importlib import import_module
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import pytest

from ._secrets import DUMMY

# From a request's method, URL and headers to its new URL, or to None if it goes where it was going.
Route: TypeAlias = Callable[[str, str, Mapping[str, str]], str | None]


def _without_host(headers: Any) -> dict[str, str]:
    return {name.lower(): value for name, value in dict(headers or {}).items() if name.lower() != "host"}


def _meant_for(url: object) -> dict[str, str]:
    """The mock speaks the dialect of the host that the client meant to reach."""
    return {"x-forwarded-host": urlsplit(str(url)).hostname or ""}


def _httpx(httpx: Any, patch: pytest.MonkeyPatch, route: Route) -> None:
    def redirect(transport: Any, method: str) -> None:
        send = getattr(transport, method)

        # The async form returns its coroutine.
        def redirected(self: object, request: Any) -> object:
            headers = _without_host(request.headers)
            url = route(request.method, str(request.url), headers)
            if url is None:
                return send(self, request)
            headers.update(_meant_for(request.url), host=httpx.URL(url).netloc.decode())
            moved = httpx.Request(
                request.method, url, headers=headers, stream=request.stream, extensions=request.extensions
            )
            # The mock has no TLS, and loading the CA bundle is slow. It closes each connection itself.
            return send(transport(verify=False), moved)

        patch.setattr(transport, method, redirected)

    redirect(httpx.HTTPTransport, "handle_request")
    redirect(httpx.AsyncHTTPTransport, "handle_async_request")


def _aiohttp(aiohttp: Any, patch: pytest.MonkeyPatch, route: Route) -> None:
    send = aiohttp.ClientSession._request

    def redirected(self: Any, method: str, str_or_url: object, **options: Any) -> object:
        headers = _without_host(options.get("headers"))
        meant = self._build_url(str_or_url)
        url = route(method.upper(), str(meant), {**_without_host(self.headers), **headers})
        # A session's own proxy cannot be turned off for one request.
        if url is None or getattr(self, "_default_proxy", None):
            return send(self, method, str_or_url, **options)
        return send(self, method, url, **{**options, "headers": {**headers, **_meant_for(meant)}, "proxy": None})

    patch.setattr(aiohttp.ClientSession, "_request", redirected)


def _requests(requests: Any, patch: pytest.MonkeyPatch, route: Route) -> None:
    adapter = requests.adapters.HTTPAdapter
    send = adapter.send

    def redirected(self: object, request: Any, *rest: object, **options: object) -> object:
        url = route(request.method, request.url, _without_host(request.headers))
        if url is None:
            return send(self, request, *rest, **options)
        moved = request.copy()
        moved.url = url
        moved.headers.pop("host", None)
        moved.headers.update(_meant_for(request.url))
        return send(self, moved, *rest, **{**options, "proxies": {}})

    patch.setattr(adapter, "send", redirected)


def _botocore(httpsession: Any, patch: pytest.MonkeyPatch, route: Route) -> None:
    session = httpsession.URLLib3Session
    send = session.send

    def redirected(self: Any, request: Any) -> object:
        url = route(request.method, request.url, _without_host(request.headers))
        if url is None:
            return send(self, request)
        moved = copy(request)
        moved.url = url
        limit = self._timeout
        pair = (limit.connect_timeout, limit.read_timeout) if hasattr(limit, "read_timeout") else limit
        return send(session(timeout=pair), moved)

    patch.setattr(session, "send", redirected)


def _bedrock_key(auth: Any, patch: pytest.MonkeyPatch, _: Route) -> None:
    """botocore sends a key only over TLS, which the mock lacks. A dummy need not be sent."""
    add = auth.BearerAuth.add_auth

    def unless_dummy(self: Any, request: object) -> None:
        if getattr(self.auth_token, "token", None) != DUMMY:
            add(self, request)

    patch.setattr(auth.BearerAuth, "add_auth", unless_dummy)


def redirect(patch: pytest.MonkeyPatch, route: Route) -> None:
    """Imports each library that is installed, so that the result does not depend on what ran before."""
    adapters = {
        "httpx": _httpx,
        "httpx2": _httpx,
        "aiohttp": _aiohttp,
        "requests": _requests,
        "botocore.httpsession": _botocore,
        "botocore.auth": _bedrock_key,
    }
    for name, adapt in adapters.items():
        with suppress(ImportError):
            adapt(import_module(name), patch, route)
