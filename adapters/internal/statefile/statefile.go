// Package statefile keeps small records in private, versioned JSON files that
// are written atomically, and locks them across processes.
package statefile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/natefinch/atomic"
)

// maxInMemory is how many records a store keeps that are not on disk.
const maxInMemory = 4096

// A Store holds one record of type T for each key. A key is any text, and does
// not appear on disk. It is safe for concurrent use.
type Store[T any] struct {
	dir     string
	version int

	mu     sync.Mutex
	memory []record // least recently saved first
	locks  map[string]chan struct{}
}

type record struct {
	key  string
	data []byte
}

type envelope[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// New returns a store in dir, which is made on first use. With no dir, records
// and locks stay in memory. version names the format of T, starting from 1.
func New[T any](dir string, version int) *Store[T] {
	return &Store[T]{dir: dir, version: version, locks: map[string]chan struct{}{}}
}

// Load returns the record of key. On an error the record is zero; the error is
// [fs.ErrNotExist] if there is none, or else names the file that cannot be used.
func (s *Store[T]) Load(key string) (T, error) {
	var zero T
	data, err := s.read(key)
	if err != nil {
		return zero, err
	}
	var stored envelope[T]
	err = json.Unmarshal(data, &stored)
	if stored.Version != 0 && stored.Version != s.version {
		return zero, fmt.Errorf("%s has format %d, not %d; another release of mcpvisor wrote it", s.path(key, ".json"), stored.Version, s.version)
	}
	if err != nil || stored.Version == 0 {
		return zero, fmt.Errorf("%s is damaged; remove it", s.path(key, ".json"))
	}
	return stored.Value, nil
}

// Save replaces the record of key, unless it is unchanged. A record that cannot
// be written stays in memory, where this store still finds it, and the error says why.
func (s *Store[T]) Save(key string, value T) error {
	data, err := json.Marshal(envelope[T]{s.version, value})
	if err != nil {
		return err
	}
	if s.dir != "" {
		if err = s.write(key, data); err == nil {
			data = nil
		}
	}
	s.remember(key, data)
	return err
}

// Remove deletes the record of key, if there is one, and any copy that a killed Save left behind.
func (s *Store[T]) Remove(key string) error {
	s.remember(key, nil)
	if s.dir == "" {
		return nil
	}
	entries, err := os.ReadDir(s.dir)
	if isAbsent(err) {
		return nil
	}
	name := filepath.Base(s.path(key, ".json"))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), name) {
			continue
		}
		if failed := os.Remove(filepath.Join(s.dir, entry.Name())); !isAbsent(failed) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (s *Store[T]) read(key string) ([]byte, error) {
	if data := s.recall(key); data != nil {
		return data, nil
	}
	if s.dir != "" {
		if data, err := os.ReadFile(s.path(key, ".json")); !isAbsent(err) {
			return data, err
		}
	}
	return nil, fs.ErrNotExist
}

// isAbsent also holds where a file stands in the place of the store's folder.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (s *Store[T]) write(key string, data []byte) error {
	path := s.path(key, ".json")
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(data)) // a new file gets mode 0600
}

func (s *Store[T]) recall(key string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.memory, func(r record) bool { return r.key == key }); i >= 0 {
		return s.memory[i].data
	}
	return nil
}

// remember keeps data in memory, or forgets key if data is nil.
func (s *Store[T]) remember(key string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory = slices.DeleteFunc(s.memory, func(r record) bool { return r.key == key })
	if data != nil {
		s.memory = append(s.memory, record{key, data})
		s.memory = slices.Delete(s.memory, 0, max(0, len(s.memory)-maxInMemory))
	}
}

func (s *Store[T]) path(key, extension string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(s.dir, hex.EncodeToString(sum[:16])+extension)
}
