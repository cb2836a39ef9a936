"""JSON replies, and the status that each error gets."""

from starlette.responses import Response

from goalkeeper.errors import BadInput, GoalkeeperError, Interrupted, StoreError
from goalkeeper.store import codec
from goalkeeper.team.protocol import ErrorDetail, ErrorReply

_BY_CODE = {
    "not_signed_in": 401,
    "no_authority": 403,
    "bad_csrf": 403,
    "bad_origin": 403,
    "unknown_id": 404,
    "no_route": 404,
    "bad_method": 405,
    "body_too_large": 413,
    "bad_host": 421,
    "rate_limited": 429,
    "bug": 500,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def as_json(document: object, status: int = 200) -> Response:
    return Response(codec.encode(document), status, media_type="application/json")


def failure(error: GoalkeeperError) -> Response:
    return as_json(ErrorReply(ErrorDetail(error.code, error.message, error.hint)), status_for(error))


def status_for(error: GoalkeeperError) -> int:
    """409 is for whatever the goal's state does not allow just now."""
    by_kind = 400 if isinstance(error, BadInput) else 503 if isinstance(error, StoreError | Interrupted) else 409
    return _BY_CODE.get(error.code, by_kind)
