package app

import (
	"context"
	"fmt"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// Login takes a person through a server's OAuth login, and then reconnects the
// server. Its present connection serves calls meanwhile.
func (p *Profile) Login(ctx context.Context, name string, prompt ports.LoginPrompt) error {
	s, err := p.oauthServer(name)
	if err != nil {
		return err
	}
	if prompt == nil {
		return fmt.Errorf("logging in to server %q: the prompt is nil", name)
	}
	ctx, cancel := p.WhileOpen(ctx)
	defer cancel()
	var c *connection
	s.update(func() { c = newConnection(s) })
	defer c.cancel()
	if c.endpoint, err = s.resolve(ctx); err == nil {
		err = c.knock(ctx, prompt)
	}
	if err == nil {
		err = p.store(func() error {
			return s.host.deps.Authenticator.Login(ctx, ports.Target{ID: s.id, Endpoint: c.endpoint, Observer: c, Login: prompt})
		})
	}
	if err != nil {
		return fmt.Errorf("logging in to server %q: %w", name, s.output.masker().Error(err))
	}
	if s.spec().Policy.Disabled {
		return nil
	}
	// An attempt that began before the login would fail for want of it.
	if err := s.await(ctx, func() bool { return s.life.State != domain.Connecting }); err != nil {
		return err
	}
	return p.Reconnect(ctx, name)
}

// knock connects without a token: the server's refusal says where to log in.
func (c *connection) knock(ctx context.Context, prompt ports.LoginPrompt) error {
	ctx, cancel := context.WithTimeout(ctx, c.server.spec().Policy.ConnectTimeout)
	defer cancel()
	err := c.dial(ctx, prompt)
	if err == nil {
		// Some servers refuse only after the handshake, and some only a call.
		_, _ = c.conn.Do(ctx, ports.Request{Method: ports.ListTools})
		return c.conn.Close()
	}
	if domain.FaultOf(err).Kind == domain.LoginNeeded {
		return nil
	}
	return c.server.failedAt(ctx, "connecting", err)
}

// Logout forgets a server's tokens, and ends the connection that uses them.
func (p *Profile) Logout(ctx context.Context, name string) error {
	s, err := p.oauthServer(name)
	if err != nil {
		return err
	}
	endpoint, err := s.resolve(ctx)
	if err == nil {
		err = s.host.deps.Authenticator.Logout(ctx, s.id, endpoint)
	}
	if err != nil {
		return fmt.Errorf("logging out of server %q: %w", name, s.output.masker().Error(err))
	}
	s.update(func() {
		if s.life.State == domain.Ready {
			s.step(domain.Restart, nil)
		}
	})
	return nil
}

func (p *Profile) oauthServer(name string) (*server, error) {
	s, err := p.server(name)
	if err != nil {
		return nil, err
	}
	if err := s.spec().Validate(); err != nil {
		return nil, fmt.Errorf("server %q: %w", name, err)
	}
	if !s.spec().Endpoint.Remote() || !s.spec().Endpoint.OAuth.Enabled || s.host.deps.Authenticator == nil {
		return nil, fmt.Errorf("server %q does not use OAuth; give its entry a url and `auth: oauth`", name)
	}
	return s, nil
}

// followLogin watches for a login by another process, while the server needs one.
func (s *server) followLogin() {
	if s.stopAwaitingLogin != nil {
		s.stopAwaitingLogin()
		s.stopAwaitingLogin = nil
	}
	authenticator := s.host.deps.Authenticator
	if s.life.State != domain.NeedsLogin || authenticator == nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopAwaitingLogin = cancel
	s.host.tasks.Go(func() {
		// After an error, the server's own probes are what is left.
		if endpoint, err := s.resolve(ctx); err != nil || authenticator.AwaitLogin(ctx, s.id, endpoint) != nil {
			return
		}
		s.update(func() {
			if ctx.Err() == nil {
				s.step(domain.Restart, nil)
			}
		})
	})
}
