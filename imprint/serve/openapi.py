"""The OpenAPI document, made from the route table."""

from functools import cache
from typing import Any, get_args

import msgspec

from imprint import __version__
from imprint.core.http import Failure
from imprint.serve.route_table import LIVEZ, ROUTES, Route

OPENAPI = "/imprint/openapi.json"
_FAILURES = {
    "400": "A bad argument",
    "401": "The secret is missing or wrong",
    "403": "A foreign Host or Origin",
    "404": "No such entry, link, task or project",
    "408": "The time allowed has run out",
    "409": "Another session has claimed the task",
    "413": "The body is too large",
    "503": "The service cannot do it now",
}


@cache
def openapi() -> dict[str, Any]:
    """For the TCP port, so without the routes that only the socket serves."""
    routes = {path: route for path, route in ROUTES.items() if not route.operation.local}
    shapes: list[type] = [Failure]
    for route in routes.values():
        shapes += [route.operation.arguments, *_results(route)]
    found, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(shapes, found, strict=True))
    return {
        "openapi": "3.1.0",
        "info": {"title": "Imprint", "version": __version__},
        "security": [{"secret": []}],
        "paths": {
            path: {route.method.lower(): _described(path, route, schemas, components)}
            for path, route in routes.items()
        },
        "components": {
            "schemas": components,
            "securitySchemes": {"secret": {"type": "http", "scheme": "bearer"}},
        },
    }


def _results(route: Route) -> tuple[type, ...]:
    """The members of a union, or the items of a list."""
    return get_args(route.operation.result) or (route.operation.result,)


def _described(
    path: str, route: Route, schemas: dict[Any, Any], components: dict[str, Any]
) -> dict[str, Any]:
    def content(shape: type, media: str = "application/json") -> dict[str, Any]:
        return {"content": {media: {"schema": schemas[shape]}}}

    media = "application/x-ndjson" if route.lines else "application/json"
    responses = {
        str(route.status_of(shape)): {"description": shape.__name__, **content(shape, media)}
        for shape in _results(route)
    }
    responses |= {status: {"description": text, **content(Failure)} for status, text in _FAILURES.items()}
    described: dict[str, Any] = {
        "operationId": path.removeprefix("/imprint/").replace("/", "_"),
        "summary": route.operation.summary,
        "responses": responses,
    }
    if route.method == "POST":
        return described | {"requestBody": {"required": True, **content(route.operation.arguments)}}
    fields = components[schemas[route.operation.arguments]["$ref"].rpartition("/")[2]]["properties"]
    described["parameters"] = [
        {"name": name, "in": "query", "schema": schema} for name, schema in fields.items()
    ]
    return described | ({"security": []} if path == LIVEZ else {})
