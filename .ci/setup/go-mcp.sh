# The tests' driver for the official Go MCP client, as go-mcp-client.
command -v go >/dev/null || from_conda go-nocgo go
go build -C test/support/clients/go -o "$DRIFTGATE_TOOLS/bin/go-mcp-client" .
