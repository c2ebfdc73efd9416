"""The HTTP routes for scripts. There are few, because each must stay compatible."""

from pkgutil import resolve_name

from starlette.routing import Route

from ragjudge_core import registry
from ragjudge_core.api.endpoints import not_found, route
from ragjudge_core.settings import Settings

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def routes(base_path: str, settings: Settings) -> list[Route]:
    api = f"{base_path}/api"
    endpoints = (each for name in registry.ROUTES for each in resolve_name(name))
    return [
        *(route(endpoint, api, settings) for endpoint in endpoints),
        *(Route(api + path, not_found, methods=METHODS) for path in ("", "/{rest:path}")),
    ]
