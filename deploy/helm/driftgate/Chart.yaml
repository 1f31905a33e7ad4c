apiVersion: v2
name: driftgate
description: Holds agents to the MCP tools and payment mandates that were approved, as an Envoy ext_proc service
type: application
version: 0.1.0
appVersion: 0.1.0
