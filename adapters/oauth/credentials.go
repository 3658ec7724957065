package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// renewalPause separates the attempts to renew a token that still works.
const renewalPause = 5 * time.Second

// credentials serve one connection, and never involve a person.
type credentials struct {
	*account
	target    ports.Target
	transport http.RoundTripper

	mu     sync.Mutex
	hidden string // the latest access token that the observer knows
}

func (c *credentials) Token(ctx context.Context) (string, error) {
	tokens, err := c.current(ctx)
	if err != nil {
		return "", err
	}
	c.hide(tokens)
	renewable := tokens.Refresh != "" || c.key.Grant == domain.ClientCredentials
	if !renewable || !domain.Due(tokens.RenewAt, time.Now()) {
		return tokens.Access, nil
	}
	since, valid := time.Now(), time.Now().Before(tokens.Expiry)
	if valid {
		since = since.Add(-renewalPause)
	}
	renewed, err := c.renew(ctx, tokens.Access, parseChallenge(tokens.Challenge), since)
	switch {
	case err == nil:
		return renewed.Access, nil
	case time.Now().Before(tokens.Expiry):
		return tokens.Access, nil
	}
	return "", err
}

func (c *credentials) Rejected(ctx context.Context, token string, resp *http.Response) error {
	demand := challengeOf(resp)
	if resp.StatusCode == http.StatusForbidden && !demand.lacksScope {
		return ports.ErrNotAboutToken
	}
	_, err := c.renew(ctx, token, demand, time.Now())
	return err
}

// renew replaces the stale access token, unless someone else has. All who ask
// at once get one answer: an attempt that failed after since is not repeated.
func (c *credentials) renew(ctx context.Context, stale string, demand challenge, since time.Time) (tokens ports.Tokens, err error) {
	err = c.locked(ctx, func() error {
		if tokens, err = c.load(ctx); err != nil {
			return err
		}
		c.hide(tokens)
		c.tried.Store(tokens.Login)
		switch {
		case tokens.Access != stale && tokens.Access != "":
			return nil
		case c.key.Grant == domain.AuthorizationCode && (demand.lacksScope || tokens.Refresh == ""):
			return c.askForLogin(ctx, tokens, demand)
		case c.failure.access == tokens.Access && c.failure.at.After(since):
			return c.failure.err
		}
		ctx, done := outlasting(ctx)
		defer done()
		renewed, err := c.exchange(ctx, tokens, demand)
		if err != nil {
			c.failure = failure{err, tokens.Access, time.Now()}
			return err
		}
		c.hide(renewed)
		c.keep(ctx, tokens, renewed)
		tokens = renewed
		return nil
	})
	return tokens, err
}

func (c *credentials) exchange(ctx context.Context, old ports.Tokens, demand challenge) (ports.Tokens, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	if c.key.Grant == domain.AuthorizationCode {
		return refresh(ctx, c.transport, old, c.target.Endpoint.OAuth.ClientSecret)
	}
	if demand.lacksScope {
		if old.Access != "" && !slices.ContainsFunc(demand.scopes, func(scope string) bool { return !slices.Contains(old.Scopes, scope) }) {
			return old, ports.ErrNotAboutToken // it was asked for, and not granted
		}
		old.ExtraScopes = union(old.ExtraScopes, demand.scopes)
	}
	return flow{c.target, c.transport, old}.clientCredentials(ctx, demand)
}

// askForLogin leaves what the server demands where the next login finds it, in whichever process.
func (c *credentials) askForLogin(ctx context.Context, tokens ports.Tokens, demand challenge) error {
	noted, reason := tokens, "the server wants a login"
	switch {
	case demand.lacksScope:
		noted.ExtraScopes = union(tokens.ExtraScopes, demand.scopes)
		reason = fmt.Sprintf("a new login is needed (`mcpvisor login`), to grant the scope %s", domain.Excerpt(strings.Join(demand.scopes, " ")))
	case tokens.Access != "":
		reason = "the server no longer takes the token"
	}
	if demand.metadataURL != "" || len(demand.scopes) > 0 {
		noted.Challenge = demand.header()
		c.keep(ctx, tokens, noted)
	}
	return loginNeeded(errors.New(reason))
}

func (c *credentials) hide(tokens ports.Tokens) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hidden != tokens.Access {
		c.hidden = tokens.Access
		hide(c.target.Observer, tokens)
	}
}

func hide(observer ports.Observer, tokens ports.Tokens) {
	for _, secret := range []string{tokens.Access, tokens.Refresh, tokens.ClientSecret} {
		if secret != "" {
			observer.Hide(secret)
		}
	}
}
