"""Serving a file that a check left. It is untrusted, so a browser may draw it or save it, and never run it."""

from urllib.parse import quote

from starlette.responses import Response

from goalkeeper.errors import BadInput
from goalkeeper.store.records import PRUNED
from goalkeeper.team.secrecy import artifact_name
from goalkeeper.verify.artifacts import image_type, plain_name
from goalkeeper.web.call import Call
from goalkeeper.web.routing import Routes

routes = Routes()


@routes.get("/p/{project}/{goal}/artifacts/{blob}", "viewer")
def artifact(call: Call) -> Response:
    call.goal()
    blob = call.request.path_params["blob"]
    name = artifact_name(call.store, call.ref, blob)
    if name is None or call.store.rows.blob(blob) == PRUNED:
        raise BadInput("unknown_id", "This goal keeps no such file.", "`goalkeeper store prune` may have removed it.")
    content = call.store.get(blob)
    kind, saved_as = image_type(content), quote(plain_name(name).rpartition("/")[2])
    headers = {
        "Content-Disposition": f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{saved_as}",
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox",
    }
    return Response(content, media_type=kind or "application/octet-stream", headers=headers)
