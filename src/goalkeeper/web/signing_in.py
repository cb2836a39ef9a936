"""A browser exchanges a one-use link, or a token, for a cookie."""

import re
import secrets

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from goalkeeper.team.access import Kind, NotSignedIn
from goalkeeper.web.call import Call
from goalkeeper.web.perimeter import LOOPBACK
from goalkeeper.web.routing import Routes

routes = Routes()
_RESOLVES_LOCALHOST_NAMES = re.compile(r"(Chrome|Firefox)/")
_PRIVATE_NAME = re.compile(r"goalkeeper-[0-9a-f]{20}\.localhost")
_PAGE = re.compile(r"/p(/[A-Za-z0-9][A-Za-z0-9._-]*)+")


def page_wanted(request: Request) -> str:
    """The page on which a sign-in ends. It is always one of ours, so that a link cannot send anyone elsewhere."""
    asked = (request.url.path, request.query_params.get("next", ""))
    return next(filter(_PAGE.fullmatch, asked), "/")


@routes.get("/sign-in", "anyone")
def follow_link(call: Call) -> Response:
    code = call.request.query_params.get("code")
    if call.request.method == "HEAD":  # a preview must not use the link up
        return Response()
    if code is None:
        raise NotSignedIn("You are not signed in.")
    return _sign_in(call, code, "link")


@routes.post("/sign-in", "anyone")
def give_token(call: Call) -> Response:
    return _sign_in(call, call.form.get("token", "").strip(), "token")


@routes.post("/sign-out", "viewer")
def sign_out(call: Call) -> Response:
    if call.caller.kind == "browser":
        call.tokens.sign_out(call.cookie)
    response = RedirectResponse("/", 303)
    response.delete_cookie(call.cookie_name, secure=call.request.url.scheme == "https")
    return response


def _sign_in(call: Call, secret: str, kind: Kind) -> Response:
    url = call.request.url
    with call.with_store():
        try:
            call.service.rates.count_caller(call.tokens.caller(secret, kind).name)
        except NotSignedIn:
            call.service.rates.count_stranger(call.request)
            raise
        if _would_share_its_cookie(call):
            private = url.replace(hostname=f"goalkeeper-{secrets.token_hex(10)}.localhost")
            if kind == "link":
                return RedirectResponse(private, 303)
            link = private.include_query_params(code=call.tokens.link_for(secret, kind))
            return PlainTextResponse("Signing in…", headers={"Refresh": f"0; url={link}"})  # a form may not redirect
        cookie = call.tokens.sign_in(secret, kind)
    response = RedirectResponse(page_wanted(call.request), 303)
    # With no expiry, so that the browser need not write it to a disk that an agent can read.
    response.set_cookie(call.cookie_name, cookie, httponly=True, samesite="lax", secure=url.scheme == "https")
    return response


def _would_share_its_cookie(call: Call) -> bool:
    """A cookie goes to every port of its host, so also to a server that an agent has started on this machine.

    Under a name that nobody can guess, it goes only here.
    """
    url, browser = call.request.url, call.request.headers.get("user-agent", "")
    is_shared = LOOPBACK.fullmatch(url.hostname or "") and not _PRIVATE_NAME.fullmatch(url.hostname or "")
    return bool(is_shared and url.scheme == "http" and _RESOLVES_LOCALHOST_NAMES.search(browser))
