"""Calls `pay` once for each memo, with the official x402 client for MCP. Prints each result as JSON."""

import asyncio
import json
import sys

from eth_account import Account
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from x402 import x402Client
from x402.mcp.client import x402MCPSession
from x402.mechanisms.evm import EthAccountSigner
from x402.mechanisms.evm.exact import register_exact_evm_client


async def main(url, *memos):
    payer = x402Client().set_spend_controls(False)
    register_exact_evm_client(payer, EthAccountSigner(Account.create()))
    async with streamable_http_client(url) as (read, write, _), ClientSession(read, write) as session:
        paying = x402MCPSession(session, payer)
        await paying.initialize()
        for memo in memos:
            result = await paying.call_tool("pay", {"amount": 100, "currency": "EUR", "payee": "acme", "memo": memo})
            print(json.dumps({"paid": result.payment_made, "text": result.content[0].text}))


asyncio.run(main(*sys.argv[1:]))
