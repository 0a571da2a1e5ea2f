"""Running one of the MCP tools. The relay asks for that directly, as the SDK would take 43 MB for good."""

from typing import Any
from urllib.parse import unquote

import structlog

from imprint.core.actor import ACTOR
from imprint.core.errors import ImprintError, describe
from imprint.core.http import Request
from imprint.core.ports import Store
from imprint.serve.host import Host
from imprint.serve.mcp_calls import Caller
from imprint.serve.mcp_tools import tool_set
from imprint.serve.mcp_words import for_an_agent
from imprint.sources.json_input.lenient import mapping, string

log = structlog.get_logger()


async def tool_result(host: Host, request: Request, params: dict[str, Any]) -> dict[str, Any]:
    """For the parameters of a `tools/call`."""
    tools, name, failed = tool_set(request.query.get("tools", "default")), string(params.get("name")), True
    try:
        if name not in tools:
            raise ImprintError(f"there is no tool {name[:60]!r}; `imprint mcp --tools all` offers more")
        ACTOR.set(f"mcp:{name}")
        running = await host.operations()
        caller = _caller(running.reader.store, request, mapping(params.get("_meta")))
        text, failed = await tools[name].call(running, caller, mapping(params.get("arguments"))), False
    except ImprintError as error:
        text = str(error)
    except Exception as error:
        log.error("tool failed", tool=name, cause=describe(error))
        text = f"internal error ({describe(error)}); try `imprint doctor`"
    return {"content": [{"type": "text", "text": for_an_agent(text) if failed else text}], "isError": failed}


def _caller(store: Store, request: Request, meta: dict[str, Any]) -> Caller:
    """Codex says where it works with each call. Other clients' relays say where they were started."""
    turn = mapping(meta.get("x-codex-turn-metadata"))
    session = string(turn.get("session_id")) or unquote(request.headers.get("x-imprint-session", ""))
    workspaces = turn.get("workspaces")
    workspace = string(next(iter(workspaces), "")) if isinstance(workspaces, dict | list) else ""
    known = store.sessions.get(session) if turn and not workspace else None
    return Caller(
        project=request.query.get("project", known.project if known else ""),
        cwd=workspace or unquote(request.headers.get("x-imprint-cwd", "")),
        session=session[:200],
    )
