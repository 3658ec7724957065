package osv

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/mcpvisor/mcpvisor/adapters/internal/webjson"
	"github.com/mcpvisor/mcpvisor/ports"
)

const (
	maxPages     = 100
	maxPageBytes = 32 << 20 // OSV's own limit over HTTP/1.1
)

var malwareID = regexp.MustCompile(`^MAL-[\w.-]+`)

type request struct {
	Package   identity `json:"package"`
	Version   string   `json:"version,omitempty"`
	PageToken string   `json:"page_token,omitempty"`
}

type identity struct {
	Name      string `json:"name"`
	Ecosystem string `json:"ecosystem"`
}

type page struct {
	Vulns         []advisory `json:"vulns"`
	NextPageToken string     `json:"next_page_token"`
}

type advisory struct {
	ID        string `json:"id"`
	Withdrawn string `json:"withdrawn"`
	Affected  []struct {
		Versions []string `json:"versions"`
		Ranges   []struct {
			Events []struct {
				Introduced string `json:"introduced"`
			} `json:"events"`
		} `json:"ranges"`
	} `json:"affected"`
}

// coversAll reports whether the advisory has a range from the first version on
// with no end, or does not say what it covers.
func (a advisory) coversAll() bool {
	stated := false
	for _, affected := range a.Affected {
		stated = stated || len(affected.Versions) > 0 || len(affected.Ranges) > 0
		for _, r := range affected.Ranges {
			if len(r.Events) == 1 && r.Events[0].Introduced == "0" {
				return true
			}
		}
	}
	return !stated
}

// query reads every page. With an error it returns what it had found by then.
func (c *Client) query(ctx context.Context, release ports.Release) (found ports.Verdict, _ error) {
	req := request{Package: identity{release.Name, release.Ecosystem}, Version: release.Version}
	total := release.Version != ""
	for range maxPages {
		p, err := c.post(ctx, req)
		if err != nil {
			return found, fmt.Errorf("asking OSV: %w", err)
		}
		for _, a := range p.Vulns {
			if id := malwareID.FindString(a.ID); id != "" && a.Withdrawn == "" && !slices.Contains(found.IDs, id) {
				total = total || a.coversAll()
				found = ports.Verdict{IDs: append(found.IDs, id), SomeVersions: !total}
			}
		}
		if req.PageToken = p.NextPageToken; req.PageToken == "" {
			return found, nil
		}
	}
	return found, fmt.Errorf("asking OSV: its answer has more than %d pages", maxPages)
}

func (c *Client) post(ctx context.Context, query request) (p *page, _ error) {
	req := webjson.Request{URL: c.url, Accept: "application/json", Body: query, MaxBytes: maxPageBytes}
	switch err := req.Do(ctx, &p); {
	case errors.Is(err, webjson.ErrAddress):
		return nil, fmt.Errorf("%w; set MCPVISOR_OSV_URL to one, or to off", err)
	case err != nil:
		return nil, err
	case p == nil:
		return nil, errors.New("its answer is null")
	}
	return p, nil
}
