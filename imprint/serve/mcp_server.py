"""MCP over streamable HTTP, on the official SDK. It holds no session, so a restart breaks no client."""

import logging
from typing import Any

import httpx
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from imprint import __version__
from imprint.core.http import Request, Response
from imprint.serve.host import Host
from imprint.serve.mcp_calling import tool_result
from imprint.serve.mcp_tools import INSTRUCTIONS, tool_set
from imprint.sources.hooks.payload import LARGEST_PAYLOAD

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
        given = {"name": params.name, "arguments": params.arguments, "_meta": dict(params.meta or {})}
        return types.CallToolResult.model_validate(await tool_result(host, request, given))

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
