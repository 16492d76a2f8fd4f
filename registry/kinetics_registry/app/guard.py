"""Who may speak to the app: its own pages, on this machine, with the token."""

import secrets
from urllib.parse import parse_qs

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .state.workspace import MAX_UPLOAD, UPLOAD_LIMIT

_FORBIDDEN = "Open the whole address that `kinetics app` printed. It changes with every start."


class Guard:
    """Refuses every request and websocket that lacks the token, or has a foreign Host or Origin.

    The printed address has the token as `?token=`, and the page asks for all else under
    `/TOKEN/`. A cookie would also go to every other server on this machine, whatever its port.
    """

    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        self.address = f"http://127.0.0.1:{port}/?token={self.token}"
        self.hosts = [name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")]
        sockets = " ".join(f"ws://{host}" for host in self.hosts)
        self.headers = {
            # Vue compiles its templates in the page, which takes `unsafe-eval`.
            "Content-Security-Policy": (
                "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
                f"script-src 'self' 'unsafe-inline' 'unsafe-eval'; connect-src 'self' {sockets}; "
                "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
            ),
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def answer(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        headers, root = Headers(scope=scope), f"/{self.token}"
        in_path = self._is_token(scope["path"].lstrip("/").partition("/")[0])
        in_query = parse_qs(scope["query_string"].decode("latin-1")).get("token", [""])[0]
        if not ((in_path or self._is_token(in_query)) and self._is_local(headers)):
            if scope["type"] == "websocket":  # Closing before accepting answers with 403.
                return await send({"type": "websocket.close"})
            return await PlainTextResponse(_FORBIDDEN, 403)(scope, receive, send)
        if "transfer-encoding" in headers:
            return await PlainTextResponse("State the size.", 411)(scope, receive, send)
        if int(headers.get("content-length", 0)) > MAX_UPLOAD:
            return await PlainTextResponse(UPLOAD_LIMIT, 413)(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        # NiceGUI would put a proxy's prefix before every address in the page.
        own = [pair for pair in scope["headers"] if not pair[0].startswith(b"x-forwarded-")]
        path = scope["path"] if in_path else root + scope["path"]
        await app({**scope, "path": path, "root_path": root, "headers": own}, receive, sending)

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())

    def _is_local(self, headers: Headers) -> bool:
        host = headers.get("host", "").lower()
        return host in self.hosts and set(headers.getlist("origin")) <= {f"http://{host}"}
