package domain

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// Resource is something that a server can be asked to read.
type Resource struct {
	URI         string `json:"uri"`
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	MIMEType    string `json:"mimeType"`
	// Raw is the server's JSON, untouched. So it is in the types below.
	Raw json.RawMessage `json:"-"`
}

// ResourceTemplate describes a family of resources.
type ResourceTemplate struct {
	// URITemplate follows RFC 6570.
	URITemplate string          `json:"uriTemplate"`
	Name        string          `json:"name"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	MIMEType    string          `json:"mimeType"`
	Raw         json.RawMessage `json:"-"`
}

// ResourceContent is one part of a resource that was read: a Text or a Blob.
type ResourceContent struct {
	URI      string          `json:"uri"`
	MIMEType string          `json:"mimeType"`
	Text     string          `json:"text"`
	Blob     []byte          `json:"blob"`
	Raw      json.RawMessage `json:"-"`
}

// Prompt is a message template that a server offers.
type Prompt struct {
	Name        string           `json:"name"`
	Title       string           `json:"title"`
	Description string           `json:"description"`
	Arguments   []PromptArgument `json:"arguments"`
	Raw         json.RawMessage  `json:"-"`
}

// PromptArgument is a parameter of a prompt.
type PromptArgument struct {
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
}

// PromptResult is a prompt with its arguments filled in.
type PromptResult struct {
	Description string
	Messages    []Message
	Raw         json.RawMessage
}

// Message is one turn of a conversation.
type Message struct {
	// Role is "user" or "assistant".
	Role    string
	Content []Block
}

// CompletionRequest asks for values of an argument of a Prompt, or of a resource's URITemplate.
type CompletionRequest struct {
	Prompt      string
	URITemplate string
	// Argument is the argument's name, and Value what has been typed of it.
	Argument, Value string
	// Known holds the other arguments that have values already.
	Known map[string]string
}

// Completion holds suggested values.
type Completion struct {
	Values []string `json:"values"`
	// Total is zero if unknown.
	Total   int  `json:"total"`
	HasMore bool `json:"hasMore"`
}

// Listed is a kind of item that servers list.
type Listed[T any] interface {
	*T
	// keep stores the item's JSON, and reports whether it has what identifies it.
	keep(raw json.RawMessage) bool
}

func (r *Resource) keep(raw json.RawMessage) bool         { r.Raw = raw; return r.URI != "" }
func (r *ResourceTemplate) keep(raw json.RawMessage) bool { r.Raw = raw; return r.URITemplate != "" }
func (p *Prompt) keep(raw json.RawMessage) bool           { p.Raw = raw; return p.Name != "" }

// ParseItems reads a list. A malformed item is left out alone, and counted.
func ParseItems[T any, P Listed[T]](raws []json.RawMessage) (items []T, malformed int) {
	items = make([]T, 0, len(raws))
	for _, raw := range raws {
		var item T
		if json.Unmarshal(raw, &item) == nil && P(&item).keep(raw) {
			items = append(items, item)
		}
	}
	return items, len(raws) - len(items)
}

// ParseResourceContents reads the result of resources/read.
func ParseResourceContents(result []byte) (contents []ResourceContent, err error) {
	for raw := range rawjson.Elements(rawjson.Member(result, "contents")) {
		content, err := parseResourceContent(raw)
		if err != nil {
			return nil, fmt.Errorf("part %d of the resource is malformed: %w", len(contents)+1, err)
		}
		contents = append(contents, content)
	}
	return contents, nil
}

func parseResourceContent(raw []byte) (content ResourceContent, err error) {
	if !rawjson.IsObject(raw) {
		return content, errors.New("it is not an object")
	}
	var blob string
	fields := map[string]*string{"uri": &content.URI, "mimeType": &content.MIMEType, "text": &content.Text, "blob": &blob}
	for name, value := range rawjson.Members(raw) {
		if field := fields[string(name)]; field != nil && !rawjson.IsAbsent(value) {
			if *field = rawjson.String(value); !rawjson.IsString(value) {
				return content, fmt.Errorf("its %s is not a string", name)
			}
		}
	}
	if content.Raw = raw; blob != "" {
		content.Blob, err = base64.StdEncoding.DecodeString(blob)
	}
	return content, err
}

// ParsePromptResult reads the result of prompts/get.
func ParsePromptResult(raw []byte) *PromptResult {
	return &PromptResult{
		Description: rawjson.String(rawjson.Member(raw, "description")),
		Messages:    parseMessages(rawjson.Member(raw, "messages")),
		Raw:         raw,
	}
}

// ParseCompletion reads the result of completion/complete.
func ParseCompletion(raw []byte) (Completion, error) {
	var result struct{ Completion Completion }
	if err := json.Unmarshal(raw, &result); err != nil {
		return Completion{}, fmt.Errorf("the completion is malformed: %w", err)
	}
	return result.Completion, nil
}

func parseMessages(array []byte) (messages []Message) {
	for raw := range rawjson.Elements(array) {
		content := rawjson.Member(raw, "content")
		message, c := Message{Role: rawjson.String(rawjson.Member(raw, "role"))}, rawjson.At(content)
		if rawjson.IsObject(content) {
			message.Content = []Block{readBlock(&c)}
		} else {
			message.Content = readBlocks(&c)
		}
		messages = append(messages, message)
	}
	return messages
}
