package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/auth/extauth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// A flow gets a server's first tokens, or their replacement, through the SDK.
type flow struct {
	target    ports.Target
	transport http.RoundTripper
	old       ports.Tokens
}

func (f flow) authorizationCode(ctx context.Context, demand challenge) (ports.Tokens, error) {
	settings := f.target.Endpoint.OAuth
	callback, err := listen(settings.RedirectPort, f.target.Login)
	if err != nil {
		return f.old, err
	}
	defer callback.close()

	var client *oauth2.Config
	tokens, err := f.run(ctx, demand, func(t *trail) (auth.OAuthHandler, error) {
		callback.trail = t
		config := &auth.AuthorizationCodeHandlerConfig{
			RedirectURL:              callback.url,
			AuthorizationCodeFetcher: callback.fetch,
			PreregisteredClient:      f.configuredClient(),
			RequestRefreshToken:      true,
			AcceptUnadvertisedIss:    true, // it must still match
			Client:                   &http.Client{Transport: t},
			ScopeFilter: func(discovered []string) []string {
				t.noRegistration = false // the SDK asks only once it has a client
				return f.scopes(discovered, t.issuer)
			},
			NewTokenSource: func(_ context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
				client = config
				return oauth2.StaticTokenSource(token), nil
			},
		}
		if settings.ClientID == "" {
			config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName: "mcpvisor", RedirectURIs: []string{callback.url}, TokenEndpointAuthMethod: "none",
				GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
			}}
			if settings.ClientMetadataURL != "" {
				config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: settings.ClientMetadataURL}
			}
		}
		return auth.NewAuthorizationCodeHandler(config)
	})
	if err != nil {
		return tokens, err
	}
	tokens.TokenURL, tokens.ClientID, tokens.Scopes = client.Endpoint.TokenURL, client.ClientID, client.Scopes
	if settings.ClientID == "" {
		tokens.ClientSecret = client.ClientSecret
	}
	return tokens, nil
}

func (f flow) clientCredentials(ctx context.Context, demand challenge) (ports.Tokens, error) {
	demand.scopes = f.scopes(demand.scopes, f.old.Issuer)
	tokens, err := f.run(ctx, demand, func(t *trail) (auth.OAuthHandler, error) {
		return extauth.NewClientCredentialsHandler(&extauth.ClientCredentialsHandlerConfig{Credentials: f.configuredClient(), HTTPClient: &http.Client{Transport: t}})
	})
	tokens.Refresh, tokens.Challenge = "", demand.header() // the grant itself is repeated
	return tokens, err
}

// run has a handler of the SDK's answer the challenge. The SDK takes metadata
// only under the name that it expects at that address, so a second run is given both.
func (f flow) run(ctx context.Context, demand challenge, newHandler func(*trail) (auth.OAuthHandler, error)) (ports.Tokens, error) {
	server, err := url.Parse(f.target.Endpoint.URL)
	if err != nil {
		return f.old, err
	}
	// A URL's password and query are not for the authorization server.
	resource := url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path, RawPath: server.RawPath}
	t := &trail{transport: f.transport, server: server, resource: resource.String(), issuer: server.Scheme + "://" + server.Host}
	if client := f.configuredClient(); client != nil {
		t.boundTo = client.Issuer
	}
	token, err := authorize(ctx, t, demand, newHandler)
	if errors.Is(t.stopped, errPassedOver) {
		t.stopped, t.described, demand.metadataURL = nil, false, t.metadataURL
		token, err = authorize(ctx, t, demand, newHandler)
	}
	_, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return f.old, ctx.Err()
	case errors.Is(t.stopped, errPassedOver):
		return f.old, domain.PermanentFault(fmt.Errorf("the server's metadata, which names %s as its authorization server, cannot be used; "+
			"an authorization server needs https, and no private IP address", domain.Excerpt(t.issuer)))
	case t.stopped != nil:
		return f.old, t.stopped
	case answered && !isRefusal(err):
		return f.old, fmt.Errorf("the authorization server gave no token (%s)", describe(err))
	case answered:
		return f.old, domain.PermanentFault(fmt.Errorf("the authorization server refused a token (%s); check the entry's oauth keys", describe(err)))
	case t.noRegistration && f.target.Endpoint.OAuth.ClientID == "":
		return f.old, domain.PermanentFault(fmt.Errorf("%s; register a client with %s, and set oauth.client_id", describe(err), domain.Excerpt(t.issuer)))
	default:
		return f.old, domain.PermanentFault(err)
	}
	tokens := ports.Tokens{Login: rand.Text(), Issuer: t.issuer, Resource: t.resource, BasicAuth: t.basicAuth, Scopes: strings.Fields(t.form.Get("scope"))}
	if f.knows(t.issuer) {
		tokens.ExtraScopes, tokens.Challenge = f.old.ExtraScopes, f.old.Challenge
	}
	return withToken(tokens, token), nil
}

func authorize(ctx context.Context, t *trail, demand challenge, newHandler func(*trail) (auth.OAuthHandler, error)) (*oauth2.Token, error) {
	handler, err := newHandler(t)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.resource, nil)
	if err != nil {
		return nil, err
	}
	if err := handler.Authorize(ctx, req, demand.response()); err != nil { //nolint:bodyclose // It has none.
		return nil, err
	}
	source, err := handler.TokenSource(ctx)
	if err != nil {
		return nil, err
	}
	return source.Token()
}

// configuredClient is bound to the issuer that it was first used with.
func (f flow) configuredClient() *oauthex.ClientCredentials {
	settings := f.target.Endpoint.OAuth
	if settings.ClientID == "" {
		return nil
	}
	client := &oauthex.ClientCredentials{ClientID: settings.ClientID, Issuer: f.old.Issuer}
	if settings.ClientSecret != "" {
		client.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: settings.ClientSecret}
	}
	return client
}

// scopes are the configured ones, or else those discovered and those asked for
// before; and with either, those that calls have lacked.
func (f flow) scopes(discovered []string, issuer string) []string {
	var before, extra []string
	if f.knows(issuer) {
		before, extra = f.old.Scopes, f.old.ExtraScopes
	}
	if configured := strings.Fields(f.target.Endpoint.OAuth.Scope); len(configured) > 0 {
		return union(configured, extra)
	}
	return union(discovered, before, extra)
}

// knows reports whether what is stored applies to this issuer.
func (f flow) knows(issuer string) bool {
	return f.old.Issuer == "" || sameIssuer(f.old.Issuer, issuer)
}
