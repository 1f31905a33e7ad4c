// Drives the official Go client. See ../official-clients.ts for the line protocol.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type job struct {
	ID        int
	URL       string
	Transport string
	Call      string
	Nudge     bool
	WaitMs    int
}

type report struct {
	ID           int         `json:"id"`
	Revision     string      `json:"revision,omitempty"`
	Instructions string      `json:"instructions,omitempty"`
	Tools        []*mcp.Tool `json:"tools"`
	Called       any         `json:"called,omitempty"`
	Error        string      `json:"error,omitempty"`
	TimedOut     bool        `json:"timedOut,omitempty"`
}

func visit(j job, r *report) error {
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: j.URL}
	options := &mcp.ClientSessionOptions{}
	if j.Transport == "sse" {
		transport = &mcp.SSEClientTransport{Endpoint: j.URL}
	}
	if j.Transport != "stateless" {
		options.ProtocolVersion = "2025-11-25"
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(context.Background(), transport, options)
	if err != nil {
		return err
	}
	defer func() { go session.Close() }()
	r.Revision = session.InitializeResult().ProtocolVersion
	r.Instructions = session.InitializeResult().Instructions

	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(j.WaitMs)*time.Millisecond)
	defer cancel()
	if j.Nudge {
		go session.Ping(ctx, nil)
	}
	tools := []*mcp.Tool{}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		tools = append(tools, tool)
	}
	r.Tools = tools
	if j.Call == "" {
		return nil
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: j.Call, Arguments: map[string]any{}})
	if err == nil {
		r.Called = result
	}
	return err
}

func main() {
	var writing sync.Mutex
	out := json.NewEncoder(os.Stdout)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var j job
		if err := json.Unmarshal(lines.Bytes(), &j); err != nil {
			panic(err)
		}
		go func() {
			r := report{ID: j.ID}
			if err := visit(j, &r); err != nil {
				r.Error, r.TimedOut = err.Error(), errors.Is(err, context.DeadlineExceeded)
			}
			writing.Lock()
			defer writing.Unlock()
			out.Encode(r)
		}()
	}
}
