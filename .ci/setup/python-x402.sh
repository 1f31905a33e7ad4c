# The official x402 client for MCP, as an interpreter named python-x402. It needs version 1 of the MCP client.
if [ ! -x "$DRIFTGATE_TOOLS/bin/python-x402" ]; then
  from_debian python3-venv
  python3 -m venv "$DRIFTGATE_TOOLS/python-x402"
  "$DRIFTGATE_TOOLS/python-x402/bin/pip" install -q 'x402[evm]==2.25.0' mcp==1.30.0
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$DRIFTGATE_TOOLS/python-x402/bin/python" >"$DRIFTGATE_TOOLS/bin/python-x402"
  chmod +x "$DRIFTGATE_TOOLS/bin/python-x402"
fi
