// Package webjson asks a web service for JSON. No error holds the address,
// which may have a token in any part.
package webjson

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// ErrAddress is the error for an address that is no URL.
var ErrAddress = errors.New("its address is not a URL")

// A Request is a POST of Body as JSON, or a GET if Body is nil.
type Request struct {
	URL    string
	Accept string
	Body   any
	// MaxBytes bounds the answer.
	MaxBytes int64
}

// Do decodes an answer with status 200 into v. It leaves no connection open.
func (r Request) Do(ctx context.Context, v any) error {
	req, err := r.build(ctx)
	if err != nil {
		return err
	}
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	resp, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	} else if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP status %d", resp.StatusCode)
	}
	if err := json.NewDecoder(http.MaxBytesReader(nil, resp.Body, r.MaxBytes)).Decode(v); err != nil {
		return fmt.Errorf("its answer cannot be read: %w", err)
	}
	return nil
}

func (r Request) build(ctx context.Context) (*http.Request, error) {
	method, header := http.MethodGet, http.Header{"Accept": {r.Accept}}
	var body bytes.Buffer
	if r.Body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
		encoded, err := json.Marshal(r.Body)
		if err != nil {
			return nil, err
		}
		body.Write(encoded)
	}
	req, err := http.NewRequestWithContext(ctx, method, r.URL, &body)
	if err != nil || req.URL.Host == "" {
		return nil, ErrAddress
	}
	req.Header = header
	return req, nil
}
