package oauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpvisor/mcpvisor/domain"
)

// maxDocumentBytes is as much of an answer as the SDK reads.
const maxDocumentBytes = 1 << 20

// errPassedOver ends a run in which the SDK has not taken the server's metadata.
var errPassedOver = errors.New("the server's metadata was passed over")

// A trail follows the requests of one run of the SDK, to learn what the SDK
// keeps to itself. It also stops a run that would take an outage, or metadata
// that it cannot use, for a server without metadata: the SDK would go on with
// the server as its own issuer, and send it the client's secret.
type trail struct {
	transport http.RoundTripper
	server    *url.URL
	// boundTo is the issuer that the configured client belongs to, if that is known.
	boundTo string

	resource, issuer, metadataURL string
	described                     bool       // the resource's metadata has been seen
	followed                      bool       // the SDK has gone on to the issuer that it names
	form                          url.Values // of the latest token request
	basicAuth                     bool
	noRegistration                bool // the issuer offers none, or has refused it
	stopped                       error
}

func (t *trail) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.stopped == nil && t.described && !t.followed {
		if t.followed = describesIssuer(req.URL, t.issuer); !t.followed {
			t.stopped = errPassedOver
		}
	}
	if t.stopped != nil {
		return nil, t.stopped
	}
	resp, body, err := t.fetch(req)
	switch {
	case err != nil:
		t.stopped = fmt.Errorf("cannot reach %s: %s", req.URL.Host, err.Error())
	case isOutage(resp.StatusCode):
		t.stopped = fmt.Errorf("%s answered HTTP %d", req.URL.Host, resp.StatusCode)
	case req.Method == http.MethodPost:
		t.notePost(req)
		t.noRegistration = !t.form.Has("grant_type") && resp.StatusCode >= http.StatusMultipleChoices
	case resp.StatusCode == http.StatusOK && t.described:
		var issuer oauthex.AuthServerMeta
		t.noRegistration = json.Unmarshal(body, &issuer) == nil && sameIssuer(issuer.Issuer, t.issuer) && issuer.RegistrationEndpoint == ""
	case resp.StatusCode == http.StatusOK:
		if t.stopped = t.noteMetadata(req.URL, body); t.described {
			resp.Header.Set("Content-Type", "application/json") // it has just been read as that
		}
	}
	if t.stopped != nil {
		return nil, t.stopped
	}
	return resp, nil
}

func (t *trail) fetch(req *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(req.Context(), exchangeTimeout)
	defer cancel()
	resp, err := t.transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, nil, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxDocumentBytes))
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, body, err
}

func (t *trail) notePost(req *http.Request) {
	_, _, t.basicAuth = req.BasicAuth()
	if req.GetBody == nil {
		return
	}
	if body, err := req.GetBody(); err == nil {
		text, _ := io.ReadAll(body) // it is in memory
		t.form, _ = url.ParseQuery(string(text))
	}
}

func (t *trail) noteMetadata(address *url.URL, body []byte) error {
	var metadata oauthex.ProtectedResourceMetadata
	if json.Unmarshal(body, &metadata) != nil || metadata.Resource == "" || len(metadata.AuthorizationServers) == 0 {
		return nil
	}
	t.described, t.metadataURL, t.resource, t.issuer = true, address.String(), metadata.Resource, metadata.AuthorizationServers[0]
	switch {
	case !covers(t.resource, t.server):
		return domain.PermanentFault(fmt.Errorf("the server's metadata is that of another resource, %s; if that is the server, put it in url", domain.Excerpt(t.resource)))
	case t.boundTo != "" && !sameIssuer(t.boundTo, t.issuer):
		return domain.PermanentFault(fmt.Errorf("oauth.client_id belongs to %s, and the server now names %s as its authorization server; if that is right, log out and in again",
			t.boundTo, domain.Excerpt(t.issuer)))
	}
	return nil
}

// describesIssuer reports whether address is the first place to look for an issuer's metadata.
func describesIssuer(address *url.URL, issuer string) bool {
	named, err := url.Parse(issuer)
	return err == nil && sameOrigin(address, named) && path.Clean(address.Path) == path.Join("/.well-known/oauth-authorization-server", named.Path)
}

// covers reports whether a resource is the server, or a parent of it on the same origin.
func covers(resource string, server *url.URL) bool {
	parent, err := url.Parse(resource)
	return err == nil && sameOrigin(parent, server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(parent.Path, "/")+"/")
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }
