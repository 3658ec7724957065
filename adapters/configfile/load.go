// Package configfile reads a config file, ours or another client's, in YAML,
// TOML or JSON with comments.
//
// The bytes become text, a parser makes the text a tree that knows no syntax,
// and the tables in keys.go map the tree onto the domain's types. A new key is
// one more row there. Other clients' keys are rows in foreign.go, and what
// those clients disagree on is in dialect.go.
//
// No message quotes a value of env, headers, args or url: they may be secrets.
package configfile

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpvisor/mcpvisor/domain"
)

const defaultMaxBytes = 32 << 20

// Read returns the bytes of the config file at path, which may hold at most
// maxBytes; 0 means 32 MiB.
func Read(path string, maxBytes int64) ([]byte, error) {
	if maxBytes <= 0 {
		maxBytes = defaultMaxBytes
	}
	data, err := readAtMost(path, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("reading the config file: %w", err)
	}
	return data, nil
}

// Parse reads data, the bytes of the file at path. The empty format is told
// from the path, and then from the content.
//
// It fails only if the file cannot be parsed or has no block of servers. What
// is wrong with one entry is in that entry's Err. It runs no command and reads
// no other file, and leaves variables for the host to resolve.
func Parse(path string, data []byte, format Format) (domain.Config, error) {
	return ParseUnder(domain.Server{}, path, data, format)
}

// ParseUnder is [Parse] for a project's file, given the user's [Defaults]. Its
// servers start from the preferences in those, cannot lift their restrictions,
// and get none of their secrets or grants.
func ParseUnder(user domain.Server, path string, data []byte, format Format) (domain.Config, error) {
	doc, err := open(path, data, format)
	if err != nil {
		return domain.Config{}, err
	}
	return domain.Config{Servers: doc.servers(user), Settings: doc.settings, Workspace: doc.report.workspace, Warnings: doc.report.warnings}, nil
}

// Defaults returns what a file's defaults say, to either kind of server. Its Err
// is what fails all of the file's entries.
func Defaults(path string, data []byte) domain.Server {
	doc, err := open(path, data, "")
	if err != nil {
		return domain.Server{Err: err}
	}
	doc.common.Err = doc.report.err
	return doc.common
}

func open(path string, data []byte, format Format) (*document, error) {
	if err := format.check(); err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("locating the config file: %w", err)
	}
	src := source{name: path, place: locate(absolute), format: format}
	src.text, _, err = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil || bytes.IndexByte(src.text, 0) >= 0 {
		return nil, src.errorf(0, "the file is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8")
	}
	root, err := src.parse()
	if err != nil {
		return nil, err
	}
	if format == unnamed {
		src.format = src.detect(root)
	}
	return src.document(root)
}

func readAtMost(path string, limit int64) ([]byte, error) {
	size := fmt.Sprintf("%d bytes", limit)
	if limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	tooLarge := fmt.Errorf("%s is larger than the limit of %s; check the path, or raise the limit", path, size)

	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode()&os.ModeDevice != 0:
		return nil, fmt.Errorf("%s is a device; name a file within the limit of %s", path, size)
	case info.Mode().IsRegular() && info.Size() > limit:
		return nil, tooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	raw, err := io.ReadAll(io.LimitReader(file, min(limit, math.MaxInt64-1)+1))
	if int64(len(raw)) > limit {
		return nil, tooLarge
	}
	return raw, err
}
