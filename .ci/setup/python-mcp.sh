# The official Python MCP client.
from_pypi python-mcp mcp==2.4.1
