// Package dialect rewrites a tool's input schema into what a model API accepts,
// and the model's arguments back into what the server expects.
//
// A reader turns the schema into nodes, merging references and combinators. A
// writer fits the nodes to the dialect and prints them. The same nodes then
// guide the way back.
package dialect

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
	"github.com/mcpvisor/mcpvisor/domain/schema"
)

// A Dialect is one model API's form of tool definitions.
type Dialect string

// The dialects.
const (
	OpenAI       Dialect = "openai"
	OpenAIStrict Dialect = "openai-strict"
	Anthropic    Dialect = "anthropic"
	Gemini       Dialect = "gemini"
	Bedrock      Dialect = "bedrock"
)

// All returns every dialect.
func All() []Dialect { return []Dialect{OpenAI, OpenAIStrict, Anthropic, Gemini, Bedrock} }

// Validate returns an error unless d is one of the dialects.
func (d Dialect) Validate() error {
	if !slices.Contains(All(), d) {
		var names []string
		for _, known := range All() {
			names = append(names, string(known))
		}
		return fmt.Errorf("there is no dialect %s; use one of %s", domain.Excerpt(string(d)), strings.Join(names, ", "))
	}
	return nil
}

// isSubset reports whether the dialect takes only some keywords, and wants a type for every value.
func (d Dialect) isSubset() bool { return d == OpenAIStrict || d == Gemini }

// keepsReferences is false for Bedrock since that depends on the model.
func (d Dialect) keepsReferences() bool { return d != Gemini && d != Bedrock }

// has reports whether the dialect takes a well-formed keyword with this value.
func (d Dialect) has(k keyword) bool {
	among := func(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
	switch {
	case d == OpenAIStrict && k.name == "format":
		return among(k.value.Text(), "date-time time date duration email hostname ipv4 ipv6 uuid")
	case d == OpenAIStrict:
		return among(k.name, "title pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems")
	case d == Gemini && k.name == "format":
		return among(k.value.Text(), "date-time int32 int64 float double")
	case d == Gemini:
		return among(k.name, "title default pattern minimum maximum minLength maxLength minItems maxItems minProperties maxProperties")
	}
	return true
}

const maxName = 64

var (
	toolName       = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	identifier     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)
	claudeProperty = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
)

func (d Dialect) allowsProperty(name string) bool {
	switch d {
	case Anthropic, Bedrock:
		return claudeProperty.MatchString(name)
	case Gemini:
		return identifier.MatchString(name)
	}
	return d.allowsLiteral(name)
}

// allowsLiteral reports whether the text may stand in an enum.
func (d Dialect) allowsLiteral(text string) bool {
	if d == OpenAIStrict {
		return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' })
	}
	return d != Gemini || text != ""
}

// A Move is a constraint that the dialect cannot state. The model reads it in a
// description, and only the server enforces it.
type Move struct {
	// Tool is the tool's catalog name.
	Tool string
	// Path leads to the argument, as in "filter.tags[]". It is empty for the
	// arguments as a whole, and starts with "$" and a name inside a shared definition.
	Path string
	// Keyword is the JSON Schema keyword.
	Keyword string
}

// A Conversion is one tool's input schema in a dialect. It is never changed.
type Conversion struct {
	Schema json.RawMessage
	// Note is to be added to the tool's description.
	Note  string
	Moved []Move
	// Weight estimates the bytes that the conversion holds.
	Weight int

	// root is nil if arguments need no restoring.
	root *node
}

// Describe returns a tool's description with the note.
func (c *Conversion) Describe(description string) string { return paragraphs(description, c.Note) }

const (
	maxDepth = 10_000
	// A schema may grow to this many times its size, and this many bytes more.
	growthFactor, growthSlack = 16, 64 << 10
)

// Convert expresses the tool's input schema in the dialect. The error says why
// that cannot be done.
func (d Dialect) Convert(tool *domain.Tool) (c *Conversion, err error) {
	if err := d.Validate(); err != nil {
		return nil, err
	} else if !toolName.MatchString(tool.Name) {
		return nil, errors.New("its name is not 1 to 64 letters, digits, _ and -, starting with a letter or _")
	}
	text := tool.InputSchema
	if rawjson.IsAbsent(text) {
		text = []byte("{}")
	}
	if err := rawjson.Check(text, maxDepth); err != nil {
		return nil, fmt.Errorf("its schema is %w", err)
	}
	root := schema.Parse(text)
	// A schema that grows too large is tried again with fewer levels spelled out.
	for _, levels := range []int{64, 8, 4, 2} {
		if c, err = d.convert(tool.Name, root, levels); !errors.Is(err, errTooLarge) {
			break
		}
	}
	return c, err
}

func (d Dialect) convert(tool string, source schema.Value, levels int) (*Conversion, error) {
	limit := growthFactor*len(source.Raw()) + growthSlack
	r := newReader(d, source, levels, limit)
	root := r.readRoot()
	if r.err != nil {
		return nil, r.err
	}
	w := &writer{dialect: d, tool: tool, names: r.names, quoteBudget: limit}
	c, err := w.writeRoot(root, source)
	if err != nil {
		return nil, err
	}
	if c.Weight = len(c.Schema) + len(c.Note); w.restores {
		c.Weight += 4 * (len(source.Raw()) + limit - r.budget)
	}
	return c, nil
}

// Definitions returns the JSON array that the API takes as a request's tools.
// The tools must have been converted to the dialect.
func (d Dialect) Definitions(tools []domain.Tool) json.RawMessage {
	entries := make([][]byte, len(tools))
	for i, tool := range tools {
		entry := object{}.text("name", tool.Name)
		if strings.TrimSpace(tool.Description) != "" {
			entry = entry.text("description", tool.Description)
		}
		switch d {
		case OpenAI, OpenAIStrict:
			entry = entry.with("parameters", tool.InputSchema).with("strict", fmt.Append(nil, d == OpenAIStrict))
			entry = object{}.text("type", "function").with("function", entry.json())
		case Anthropic:
			entry = entry.with("input_schema", tool.InputSchema)
		case Gemini:
			// An object without properties is refused.
			if string(rawjson.Member(tool.InputSchema, "properties")) != "{}" {
				entry = entry.with("parameters", tool.InputSchema)
			}
		case Bedrock:
			entry = entry.with("inputSchema", object{}.with("json", tool.InputSchema).json())
			entry = object{}.with("toolSpec", entry.json())
		}
		entries[i] = entry.json()
	}
	if d == Gemini && len(entries) > 0 {
		entries = [][]byte{object{}.with("functionDeclarations", array(entries)).json()}
	}
	return array(entries)
}
