// Package configedit adds servers to a YAML config file and removes them. It
// splices the text, so every byte outside the entry stays as it was.
package configedit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natefinch/atomic"

	"github.com/mcpvisor/mcpvisor/adapters/internal/statefile"
	"github.com/mcpvisor/mcpvisor/domain"
)

const maxLinks = 40

// Why an edit is refused. The file is then unchanged, as after any error.
var (
	ErrExists   = errors.New("is already there")
	ErrNotFound = errors.New("is not there")
	ErrNotYAML  = errors.New("is not a YAML file, and other clients' files are only read")
)

// A File is a config file to edit. If Path is a symlink, its target is edited.
type File struct {
	Path string
	// LockDir holds the lock that keeps edits apart.
	LockDir string
	// Read and Parse are the loader's, which judges the file before and after an edit.
	Read  func(path string) ([]byte, error)
	Parse func(path string, data []byte) (domain.Config, error)
}

// Add writes all of the servers, or none. It makes a missing file, for its
// owner alone. With replace, an entry takes the place of one of the same name.
func (f File) Add(ctx context.Context, servers map[string]domain.Server, replace bool) error {
	names := slices.Sorted(maps.Keys(servers))
	return f.edit(ctx, names, true, func(doc *document, before domain.Config) error {
		var fresh []pair
		for _, name := range names {
			_, exists := before.Servers[name]
			err := servers[name].Validate()
			switch {
			case strings.TrimSpace(name) == "" || strings.ContainsFunc(name, unicode.IsControl):
				err = errors.New("needs a name in printable characters")
			case !utf8.ValidString(fmt.Sprint(name, servers[name])): // the encoder would write it as !!binary
				err = errors.New("cannot be written as YAML, since it holds text that is not UTF-8")
			case err != nil:
				err = fmt.Errorf("cannot be added: %w", err)
			case !exists:
				fresh = append(fresh, pair{name, entry(servers[name])})
			case replace:
				err = doc.put(name, pair{name, entry(servers[name])})
			default:
				err = ErrExists
			}
			if err != nil {
				return f.refusal(err, name)
			}
		}
		if len(fresh) == 0 {
			return nil
		}
		return f.refusal(doc.put(fresh[0].key, fresh...), fresh[0].key)
	})
}

// Remove takes a server's entry out, and leaves the comments around it.
func (f File) Remove(ctx context.Context, name string) error {
	return f.edit(ctx, []string{name}, false, func(doc *document, before domain.Config) error {
		if _, exists := before.Servers[name]; !exists {
			return f.refusal(ErrNotFound, name)
		}
		return f.refusal(doc.put(name), name)
	})
}

func (f File) refusal(err error, name string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: server %q %w", f.Path, name, err)
}

// edit makes a change, after which the named servers are all held by the file, or all gone.
func (f File) edit(ctx context.Context, names []string, held bool, change func(*document, domain.Config) error) error {
	target := resolve(f.Path)
	unlock, err := statefile.New[struct{}](f.LockDir, 1).Lock(ctx, target)
	if err != nil {
		return err
	}
	defer unlock()

	old, err := f.read()
	if err != nil {
		return err
	}
	doc, before, err := f.open(old)
	if err != nil {
		return err
	}
	if err := change(doc, before); err != nil {
		return err
	}
	edited, err := doc.bytes()
	if err != nil {
		return err
	}
	if err := f.check(before, edited, names, held); err != nil {
		return err
	}
	// An editor takes no lock.
	if now, err := f.read(); err != nil || !bytes.Equal(now, old) {
		return fmt.Errorf("%s was changed meanwhile; try again", f.Path)
	}
	return write(target, edited)
}

// write keeps the file's mode and owner. A new file gets mode 0600.
func write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	old, missing := os.Stat(path)
	err := atomic.WriteFile(path, bytes.NewReader(data))
	if err == nil && missing == nil {
		keepOwner(path, old)
	}
	return err
}

// read takes a missing file for an empty one.
func (f File) read() ([]byte, error) {
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; name a YAML file", f.Path)
	}
	return f.Read(f.Path)
}

// open returns the file's text and what it says.
func (f File) open(data []byte) (*document, domain.Config, error) {
	doc, readable := newDocument(data)
	ext := strings.ToLower(filepath.Ext(f.Path))
	if slices.Contains([]string{".json", ".jsonc", ".toml"}, ext) ||
		ext != ".yaml" && ext != ".yml" && strings.IndexAny(strings.TrimSpace(doc.text), "{/[") == 0 {
		return nil, domain.Config{}, fmt.Errorf("%s %w", f.Path, ErrNotYAML)
	}
	config, err := f.Parse(f.Path, data)
	if readable && doc.addMissingBlock(err == nil) {
		data, _ = doc.bytes()
		config, err = f.Parse(f.Path, data)
	}
	if err == nil && !readable {
		err = fmt.Errorf("%s holds characters that would not be kept; save it as UTF-8", f.Path)
	}
	return doc, config, err
}

// check has the loader confirm that only the named entries have changed.
func (f File) check(before domain.Config, edited []byte, names []string, held bool) error {
	after, err := f.Parse(f.Path, edited)
	sound := err == nil
	for _, name := range names {
		server, found := after.Servers[name]
		if held && server.Err != nil {
			return fmt.Errorf("server %q would not load, so nothing was written: %w", name, server.Err)
		}
		sound = sound && found == held
		delete(before.Servers, name)
		delete(after.Servers, name)
	}
	// Messages hold line numbers, which move.
	same := func(a, b domain.Server) bool {
		return reflect.DeepEqual(a.Endpoint, b.Endpoint) && reflect.DeepEqual(a.Policy, b.Policy) && (a.Err == nil) == (b.Err == nil)
	}
	if !sound || !maps.EqualFunc(before.Servers, after.Servers, same) || !reflect.DeepEqual(before.Settings, after.Settings) {
		return fmt.Errorf("%s: the server %w", f.Path, errEntangled)
	}
	return nil
}

// resolve follows the links in path, even to a file that is not there yet.
func resolve(path string) string {
	for range maxLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		target, err := os.Readlink(filepath.Join(dir, name))
		if err != nil {
			path = filepath.Join(dir, name)
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target // Join would take a .. before the link that it follows
		}
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
