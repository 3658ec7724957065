package commands

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/homedir"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/board"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/follow"
	"github.com/mcpvisor/mcpvisor/gateway"
)

// A service is one run of serve.
type service struct {
	app      *cli.App
	flags    *serveFlags
	logger   *slog.Logger
	config   mcpvisor.Config
	path     string // of the config
	profiles []servedProfile

	host     *mcpvisor.Host
	gateways map[string]*gateway.Gateway // by profile; the host's own has the empty name
}

func runServe(ctx context.Context, app *cli.App, flags *serveFlags) (err error) {
	s := &service{app: app, flags: flags, logger: app.ServiceLogger()}
	if s.config, err = app.LoadConfig(); err != nil {
		return err
	}
	if s.path, err = app.ConfigPath(); err != nil {
		return err
	}
	if s.profiles, err = flags.loadProfiles(); err != nil {
		return cli.Usage(err, "")
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(); err != nil {
		return cli.Usage(err, "")
	}
	if flags.address != "" {
		return s.serveHTTP(ctx)
	}
	return s.serveStdio(ctx)
}

// open starts no server yet.
func (s *service) open() (err error) {
	if s.host, err = mcpvisor.New(s.config, append(gateway.HostOptions(), mcpvisor.WithLogger(s.logger))...); err != nil {
		return err
	}
	options := s.flags.gateway
	options.Logger, options.AllowAnyHost = s.logger, true // the front checks the names
	s.gateways = map[string]*gateway.Gateway{"": gateway.New(s.host, options)}
	for _, p := range s.profiles {
		profile, err := s.host.AddProfile(p.name, p.config, p.options)
		if err != nil {
			return err
		}
		options.Logger, options.TrustRoots = s.logger.With("profile", p.name), false
		s.gateways[p.name] = gateway.New(profile, options)
	}
	return nil
}

func (s *service) close() error {
	if s.host == nil {
		return nil
	}
	for _, g := range s.gateways {
		if err := g.Close(); err != nil {
			s.logger.Warn("a client is cut off", "error", err)
		}
	}
	return s.host.Close()
}

// run calls serve while the servers start, their configs are followed and status
// is answered. A signal drains the gateways, and only then ends serve's context.
func (s *service) run(signalled context.Context, listen string, serve func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(signalled))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer cancel()

	started := time.Now()
	if withdraw, err := board.In(homedir.Default().State).Post(ctx, func() board.Report { return s.report(listen, started) }); err == nil {
		defer withdraw()
	} else {
		s.logger.Warn("'mcpvisor status' will not see this gateway", "error", err)
	}
	s.logger.Info("serving", "listen", listen)

	if !s.app.Verbose {
		events := s.host.Events(ctx)
		tasks.Go(func() { s.logRetries(events) })
	}
	var startErr error
	tasks.Go(func() {
		if err := s.host.Start(ctx); err != nil && ctx.Err() == nil {
			startErr = err // a required server
			cancel()
		}
	})
	tasks.Go(func() { s.warnUnwatched(s.followConfig(ctx)) })
	for _, p := range s.profiles {
		profile, _ := s.host.Profile(p.name)
		tasks.Go(func() { _ = profile.Start(ctx) }) // its failures are logged, and end no one else's service
		tasks.Go(func() { s.warnUnwatched(profile.WatchConfig(ctx, p.path)) })
	}
	tasks.Go(func() {
		select {
		case <-signalled.Done():
			s.drain(ctx)
			cancel()
		case <-ctx.Done():
		}
	})

	err := serve(ctx)
	if ctx.Err() != nil {
		err = nil
	}
	cancel()
	tasks.Wait()
	return errors.Join(startErr, err)
}

// logRetries shows the failed attempts, which the host logs only for debugging.
func (s *service) logRetries(events <-chan mcpvisor.Event) {
	for event := range events {
		if change, ok := event.(mcpvisor.StateChanged); ok && change.To == mcpvisor.BackingOff {
			logger := s.logger.With("server", change.Server)
			if change.Profile != "" {
				logger = logger.With("profile", change.Profile)
			}
			logger.Info("mcp server backing off", "reason", change.Reason, "retry_in", time.Until(change.RetryAt).Round(time.Millisecond))
		}
	}
}

func (s *service) followConfig(ctx context.Context) error {
	if s.app.ConfigFlag == "" {
		return (&follow.Follower{Host: s.host, Discovery: mcpvisor.Discover("."), Own: s.path, Config: s.config, Logger: s.logger}).Run(ctx)
	}
	return s.host.WatchConfig(ctx, s.path, mcpvisor.ConfigFormat(s.app.FormatFlag))
}

func (s *service) warnUnwatched(err error) {
	if err != nil {
		s.logger.Warn("changes to the config will take a restart", "error", err)
	}
}

func (s *service) drain(ctx context.Context) {
	s.logger.Info("draining", "timeout", s.flags.drainTimeout)
	ctx, cancel := context.WithTimeout(ctx, s.flags.drainTimeout)
	defer cancel()
	var gateways sync.WaitGroup
	for _, g := range s.gateways {
		gateways.Go(func() {
			if err := g.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
				s.logger.Warn("calls outlasted --drain-timeout, and their outcome is unknown")
			}
		})
	}
	gateways.Wait()
}

// status returns the host's servers, and then each profile's.
func (s *service) status() []mcpvisor.Status {
	servers := s.host.Status()
	for _, p := range s.profiles {
		profile, _ := s.host.Profile(p.name)
		servers = append(servers, profile.Status()...)
	}
	return servers
}

func (s *service) report(listen string, started time.Time) board.Report {
	report := board.Report{PID: os.Getpid(), Listen: listen, Started: started, Servers: s.status()}
	report.Config, _ = filepath.Abs(s.path)
	for _, g := range s.gateways {
		report.Clients += g.Clients()
	}
	return report
}
