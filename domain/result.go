package domain

import (
	"encoding/json"
	"strings"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// Result is a tool's answer.
type Result struct {
	// Raw is the server's JSON, untouched. Only in an error result are secrets masked.
	Raw json.RawMessage
	// IsError marks the tool's own error, which is meant for the model to read.
	IsError bool
}

// IsToolError reports whether the result object of a tools/call holds the tool's own error.
func IsToolError(raw []byte) bool { return rawjson.IsTrue(rawjson.Member(raw, "isError")) }

// Text joins the text blocks with newlines.
func (r *Result) Text() string {
	texts := make([]string, 0, 1)
	for _, block := range r.Content() {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Content returns every block, whether or not its type is known.
func (r *Result) Content() (blocks []Block) {
	c := rawjson.At(r.Raw)
	for more := c.Enter('{'); more && c.Next(); {
		if string(c.Name()) == "content" {
			blocks = readBlocks(&c)
		} else {
			c.Value()
		}
	}
	return blocks
}

// Structured returns the result's structuredContent, or nil.
func (r *Result) Structured() json.RawMessage { return rawjson.Member(r.Raw, "structuredContent") }

// Meta returns the result's _meta, or nil.
func (r *Result) Meta() json.RawMessage { return rawjson.Member(r.Raw, "_meta") }

// Block is one piece of content.
type Block struct {
	// Type is "text", "image", "audio", "resource", "resource_link" or one yet to be invented.
	Type string
	// Text is set for a text block.
	Text string
	// Raw is the whole block.
	Raw json.RawMessage
}

// readBlocks reads an array of blocks.
func readBlocks(c *rawjson.Cursor) (blocks []Block) {
	for more := c.Enter('['); more && c.Next(); {
		blocks = append(blocks, readBlock(c))
	}
	return blocks
}

func readBlock(c *rawjson.Cursor) (block Block) {
	start := *c
	for more := c.Enter('{'); more && c.Next(); {
		switch name, value := c.Name(), c.Value(); string(name) {
		case "type":
			block.Type = rawjson.String(value)
		case "text":
			block.Text = rawjson.String(value)
		}
	}
	block.Raw = c.Since(start)
	return block
}
