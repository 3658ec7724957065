package mcpvisor

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/homedir"
	"github.com/mcpvisor/mcpvisor/ports"
)

// An Option changes a host.
type Option func(*options)

type options struct {
	logger        *slog.Logger
	approver      ports.Approver
	secrets       ports.Secrets
	sampler       ports.Sampler
	elicitor      ports.Elicitor
	roots         ports.Roots
	httpClient    *http.Client
	authenticator ports.Authenticator
	tokens        ports.TokenStore
	launcher      ports.Launcher
	localDialer   ports.Dialer
	remoteDialer  ports.Dialer
	cache         ports.ToolCache
	pins          ports.PinStore
	logs          ports.LogStore
	files         ports.FileStore
	advisories    ports.Advisories
	telemetry     ports.Telemetry
	helper        string
	dirs          homedir.Dirs
}

func optionsOf(opts []Option) *options {
	o := &options{dirs: homedir.Default()}
	for _, set := range opts {
		set(o)
	}
	if o.logger == nil {
		o.logger = slog.Default()
	}
	return o
}

// WithLogger sets where the host logs. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(o *options) { o.logger = logger } }

// WithTelemetry reports each request, for traces and metrics. Package
// adapters/otel does so with OpenTelemetry.
func WithTelemetry(telemetry ports.Telemetry) Option {
	return func(o *options) { o.telemetry = telemetry }
}

// WithApprover sets who decides on calls that need approval. Without one they are denied.
func WithApprover(approver Approver) Option { return func(o *options) { o.approver = approver } }

// WithSecrets sets a source for config variables, asked before the environment.
func WithSecrets(secrets Secrets) Option { return func(o *options) { o.secrets = secrets } }

// WithSampler lets servers use the application's model, within their entries' limits.
func WithSampler(sampler Sampler) Option { return func(o *options) { o.sampler = sampler } }

// WithElicitor lets servers put questions to a person.
func WithElicitor(elicitor Elicitor) Option { return func(o *options) { o.elicitor = elicitor } }

// WithRoots tells servers where they may work.
func WithRoots(roots Roots) Option { return func(o *options) { o.roots = roots } }

// WithHTTPClient sets the client for remote servers and their logins. It must
// not retry a POST. Its Timeout and CheckRedirect are not used.
func WithHTTPClient(client *http.Client) Option { return func(o *options) { o.httpClient = client } }

// WithAuthenticator replaces how tokens are got for servers that use OAuth.
func WithAuthenticator(authenticator ports.Authenticator) Option {
	return func(o *options) { o.authenticator = authenticator }
}

// WithTokenStore replaces where OAuth tokens are kept, with a keychain, say.
func WithTokenStore(tokens ports.TokenStore) Option { return func(o *options) { o.tokens = tokens } }

// WithLauncher replaces how local servers are started and ended.
func WithLauncher(launcher ports.Launcher) Option { return func(o *options) { o.launcher = launcher } }

// WithAdvisories replaces OSV as the judge of whether a package is malware.
func WithAdvisories(advisories ports.Advisories) Option {
	return func(o *options) { o.advisories = advisories }
}

// WithLocalDialer replaces the transport for servers that have a command.
func WithLocalDialer(dialer Dialer) Option { return func(o *options) { o.localDialer = dialer } }

// WithRemoteDialer replaces the transport for servers that have a URL.
func WithRemoteDialer(dialer Dialer) Option {
	return func(o *options) { o.remoteDialer = dialer }
}

// WithLogStore replaces where the servers' standard error is kept.
func WithLogStore(logs ports.LogStore) Option { return func(o *options) { o.logs = logs } }

// WithToolCache replaces where servers' tool lists are kept between runs.
func WithToolCache(cache ports.ToolCache) Option { return func(o *options) { o.cache = cache } }

// WithPinStore replaces where the accepted definitions of untrusted servers' tools are kept.
func WithPinStore(pins ports.PinStore) Option { return func(o *options) { o.pins = pins } }

// WithGuardianHelper names the program to run as the guardian, in place of the
// running one. Any Go program that imports this package will do, such as the
// mcpvisor command. A c-shared, c-archive or plugin build needs it.
func WithGuardianHelper(path string) Option { return func(o *options) { o.helper = path } }

// WithHome keeps the host's files under one folder. The default is
// MCPVISOR_HOME, or else where the system expects them.
func WithHome(dir string) Option { return func(o *options) { o.dirs = homedir.Under(dir) } }

// InMemory keeps all state in memory and writes no file.
func InMemory() Option { return func(o *options) { o.dirs = homedir.Dirs{} } }

// OnProgress reports a call's progress, in order, in the goroutine that called Call.
func OnProgress(report func(Progress)) CallOption {
	return func(o *ports.CallOptions) { o.OnProgress = report }
}

// OnQueued calls report once the call has its place in its server's queue, or is
// about to wait for an approver. Start the next concurrent call then, or when
// this one returns, and writes that run one at a time run in that order.
// report runs at most once, and must not block.
func OnQueued(report func()) CallOption {
	if report != nil {
		report = sync.OnceFunc(report)
	}
	return func(o *ports.CallOptions) { o.OnQueued = report }
}

// CallTimeout replaces the server's timeout for one call. Like that, it bounds
// silence: progress restarts it. Use the context to bound the whole wait.
func CallTimeout(timeout time.Duration) CallOption {
	return func(o *ports.CallOptions) { o.Timeout = timeout }
}

// CallMeta adds an entry to a call's _meta.
func CallMeta(key string, value json.RawMessage) CallOption {
	return func(o *ports.CallOptions) {
		if o.Meta == nil {
			o.Meta = map[string]json.RawMessage{}
		}
		o.Meta[key] = value
	}
}

// CallRoots supplies roots for one call, on a host without [WithRoots]. Only a
// trusted server of revision 2026-07-28 is offered them: an older one would keep
// them for all its callers.
func CallRoots(roots Roots) CallOption { return func(o *ports.CallOptions) { o.Roots = roots } }

// CallApprover replaces the host's approver for one call.
func CallApprover(approver Approver) CallOption {
	return func(o *ports.CallOptions) { o.Approver = approver }
}
