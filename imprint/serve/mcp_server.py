"""MCP over streamable HTTP, on the official SDK. It holds no session, so a restart breaks no client."""

import logging
from typing import Any
from urllib.parse import unquote

import httpx
import structlog
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from imprint import __version__
from imprint.core.actor import ACTOR
from imprint.core.errors import ImprintError, describe
from imprint.core.http import Request, Response
from imprint.core.ports import Store
from imprint.serve.host import Host
from imprint.serve.mcp_calls import Caller
from imprint.serve.mcp_tools import INSTRUCTIONS, tool_set
from imprint.serve.mcp_words import for_an_agent
from imprint.sources.hooks.payload import LARGEST_PAYLOAD
from imprint.sources.json_input.lenient import mapping, string

log = structlog.get_logger()

# The SDK's own log lines can quote a request, and would go to the service's standard error.
logging.getLogger("mcp").addHandler(logging.NullHandler())
logging.getLogger("mcp").propagate = False


async def answer_mcp(host: Host, request: Request) -> Response:
    tools = tool_set(request.query.get("tools", "default"))

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(tool.listing) for tool in tools.values()]
        )

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        failed = True
        try:
            if params.name not in tools:
                raise ImprintError(
                    f"there is no tool {params.name[:60]!r}; `imprint mcp --tools all` offers more"
                )
            ACTOR.set(f"mcp:{params.name}")
            running = await host.operations()
            caller = _caller(running.reader.store, request, dict(params.meta or {}))
            text, failed = await tools[params.name].call(running, caller, params.arguments or {}), False
        except ImprintError as error:
            text = str(error)
        except Exception as error:
            log.error("tool failed", tool=params.name, cause=describe(error))
            text = f"internal error ({describe(error)}); try `imprint doctor`"
        text = for_an_agent(text) if failed else text
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    server: Server[Any] = Server(
        "imprint",
        version=__version__,
        instructions=INSTRUCTIONS if tools else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # The transport that the request came by has capped its size.
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=LARGEST_PAYLOAD
    )
    headers = httpx.Headers(request.headers, encoding="latin-1")
    relayed = httpx.Request(request.method, "http://imprint/mcp", headers=headers, content=request.body)
    async with manager.run():
        answer = await httpx.ASGITransport(manager.handle_request).handle_async_request(relayed)
    answer.headers.pop("content-length", None)  # each door states its own
    return Response(answer.status_code, await answer.aread(), answer.headers)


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
