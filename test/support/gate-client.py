"""Relays [tool, arguments] lines from stdin through the official MCP client. Usage: URL MODE"""

import asyncio
import json
import sys

from mcp import Client


async def main(url, mode):
    async with Client(url, mode=mode) as client:
        print(json.dumps(client.protocol_version), flush=True)
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            result = await client.call_tool(*json.loads(line))
            print(json.dumps(result.model_dump(by_alias=True, exclude_none=True)), flush=True)


asyncio.run(main(*sys.argv[1:]))
