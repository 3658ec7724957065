// Package osv asks the OSV database (https://osv.dev) whether a package is malware.
package osv

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/statefile"
	"github.com/mcpvisor/mcpvisor/ports"
)

const (
	timeout = 12 * time.Second
	// cleanFor is how long a clean verdict is used, and retryAfter how long a failure or a finding goes unquestioned.
	cleanFor   = time.Hour
	retryAfter = 5 * time.Minute
	// fairChance is how long OSV must have had for a caller's deadline to count as its failure.
	fairChance = time.Second
)

// Options configure a [Client]. The zero value works.
type Options struct {
	// URL is the query endpoint, a server whose /v1/query is that endpoint, or
	// "off" to find nothing. The default is MCPVISOR_OSV_URL, then the public service.
	URL string
	// Dir is a folder of the client's own, through which processes share
	// verdicts. Without one they stay in memory.
	Dir    string
	Logger *slog.Logger
}

// Client implements [ports.Advisories].
type Client struct {
	url     string
	answers *statefile.Store[history]
	logger  *slog.Logger
	now     func() time.Time
}

// New returns a client. It holds nothing that needs closing.
func New(o Options) *Client {
	endpoint := strings.TrimSpace(cmp.Or(o.URL, os.Getenv("MCPVISOR_OSV_URL"), "https://api.osv.dev"))
	if u, err := url.Parse(endpoint); err == nil && u.Host != "" && strings.Trim(u.Path, "/") == "" {
		endpoint = u.JoinPath("v1", "query").String()
	}
	return &Client{
		url:     endpoint,
		answers: statefile.New[history](o.Dir, 1),
		logger:  cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		now:     time.Now,
	}
}

// Malware implements [ports.Advisories]. It takes 12 seconds at most.
func (c *Client) Malware(ctx context.Context, release ports.Release) (ports.Verdict, error) {
	if strings.EqualFold(c.url, "off") {
		return ports.Verdict{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	key, version := release.Ecosystem+"/"+release.Name, release.Version
	known, _ := c.answers.Load(key)
	if c.fresh(known[version]) {
		return known.verdict(version, known[version].err())
	}
	unlock, err := c.answers.Lock(ctx, key)
	known, _ = c.answers.Load(key)
	if err != nil {
		return known.verdict(version, err)
	}
	defer unlock()
	if c.fresh(known[version]) {
		return known.verdict(version, known[version].err())
	}

	began := c.now()
	found, err := c.query(ctx, release)
	latest := answer{IDs: found.IDs, SomeVersions: found.SomeVersions, Source: digest(c.url), At: c.now()}
	if err != nil {
		// Only a whole answer may clear or narrow a finding.
		if old := known[version]; len(old.IDs) > 0 && (len(found.IDs) == 0 || found.SomeVersions) {
			latest.IDs, latest.SomeVersions = old.IDs, old.SomeVersions
		}
		latest.Failure = err.Error()
		if errors.Is(ctx.Err(), context.Canceled) || ctx.Err() != nil && latest.At.Sub(began) < fairChance {
			latest.At = time.Time{} // the next caller asks again
		}
	}
	kept := history{version: latest}
	for v, a := range known {
		if v != version && (len(a.IDs) > 0 || c.fresh(a)) {
			kept[v] = a
		}
	}
	if err := c.answers.Save(key, kept); err != nil {
		c.logger.Warn("a malware verdict could not be saved", "package", release.Name, "error", err)
	}
	return kept.verdict(version, err)
}

func (c *Client) fresh(a answer) bool {
	life := cleanFor
	if a.Failure != "" || len(a.IDs) > 0 {
		life = retryAfter
	}
	age := c.now().Sub(a.At)
	return a.Source == digest(c.url) && 0 <= age && age < life
}

// digest keeps a password in the URL out of the files.
func digest(endpoint string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(endpoint))) }

// history has the last answer for each version of one package; "" is the package as a whole.
type history map[string]answer

type answer struct {
	IDs          []string  `json:"ids,omitempty"`
	SomeVersions bool      `json:"some_versions,omitempty"`
	Failure      string    `json:"failure,omitempty"`
	Source       string    `json:"source"`
	At           time.Time `json:"at"`
}

func (a answer) err() error {
	if a.Failure == "" {
		return nil
	}
	return errors.New(a.Failure)
}

// verdict returns what is known of version. If asking about it failed, findings
// about the same package stand in before that failure is reported.
func (h history) verdict(version string, failure error) (ports.Verdict, error) {
	if a := h[version]; failure == nil || len(a.IDs) > 0 {
		return ports.Verdict{IDs: a.IDs, SomeVersions: a.SomeVersions}, nil
	}
	if whole := h[""]; len(whole.IDs) > 0 && !whole.SomeVersions {
		return ports.Verdict{IDs: whole.IDs}, nil
	}
	for _, other := range slices.Sorted(maps.Keys(h)) {
		if version == "" && len(h[other].IDs) > 0 {
			return ports.Verdict{IDs: h[other].IDs, SomeVersions: true}, nil
		}
	}
	return ports.Verdict{}, failure
}
