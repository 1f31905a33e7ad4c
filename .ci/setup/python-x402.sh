# The official x402 client for MCP. It needs version 1 of the MCP client.
from_pypi python-x402 'x402[evm]==2.25.0' mcp==1.30.0
