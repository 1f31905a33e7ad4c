# The official Python MCP client, as an interpreter named python-mcp.
if [ ! -x "$DRIFTGATE_TOOLS/bin/python-mcp" ]; then
  from_debian python3-venv
  python3 -m venv "$DRIFTGATE_TOOLS/python-mcp"
  "$DRIFTGATE_TOOLS/python-mcp/bin/pip" install -q mcp==2.3.0
  # Through a symbolic link Python would not find its virtual environment.
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$DRIFTGATE_TOOLS/python-mcp/bin/python" >"$DRIFTGATE_TOOLS/bin/python-mcp"
  chmod +x "$DRIFTGATE_TOOLS/bin/python-mcp"
fi
