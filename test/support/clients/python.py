"""Drives the official Python client. See official-clients.ts for the line protocol."""

import asyncio
import json
import logging
import ssl
import sys

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import _httpx_utils

logging.disable(logging.CRITICAL)

# Each HTTP client would load the system's certificates anew, which takes longer than a whole visit.
TLS = ssl.create_default_context()


class QuickClient(httpx2.AsyncClient):
    def __init__(self, **options):
        super().__init__(verify=TLS, trust_env=False, **options)


_httpx_utils.httpx2.AsyncClient = QuickClient


def plain(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def causes(error):
    return [c for e in error.exceptions for c in causes(e)] if isinstance(error, BaseExceptionGroup) else [error]


async def use(client, job, report):
    if job.get("nudge"):
        asyncio.ensure_future(client.send_ping()).add_done_callback(lambda t: t.cancelled() or t.exception())
    page = await client.list_tools()
    tools = page.tools
    while page.next_cursor is not None:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    report["tools"] = [plain(tool) for tool in tools]
    if job.get("call"):
        report["called"] = plain(await client.call_tool(job["call"], {}))


async def visit(job):
    report = {"id": job["id"]}
    connect = sse_client if job["transport"] == "sse" else streamable_http_client
    try:
        async with Client(connect(job["url"]), mode="auto" if job["transport"] == "stateless" else "legacy") as client:
            report.update(revision=client.protocol_version, instructions=client.instructions or "")
            await asyncio.wait_for(use(client, job, report), job["waitMs"] / 1000)
    except Exception as error:
        report["error"] = "; ".join(repr(cause) for cause in causes(error))
        report["timedOut"] = any(isinstance(cause, asyncio.TimeoutError) for cause in causes(error))
    print(json.dumps(report), flush=True)


async def main():
    visits = []
    while line := await asyncio.to_thread(sys.stdin.readline):
        visits.append(asyncio.create_task(visit(json.loads(line))))


asyncio.run(main())
