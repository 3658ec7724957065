package mcpvisor

import (
	"context"

	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/adapters/configwatch"
)

// LoadConfig reads a config file, ours or another client's, and no other. An entry
// that cannot be read is no error here: the host parks it, with the reason, and
// runs the others. For a file that the user has not named, see [Discover].
func LoadConfig(path string, opts ...LoadOption) (Config, error) {
	o := loadOptionsOf(opts)
	data, err := o.read(path)
	if err != nil {
		return Config{}, err
	}
	return configfile.Parse(path, data, o.format)
}

// WatchConfig reloads a config file now and whenever it changes. It blocks until
// ctx ends or the host closes; an error means that the file cannot be watched.
// A file that is missing, half saved or broken leaves the running config in
// place. Each outcome is logged, and reported as a [ConfigReloaded] event.
func (s serverSet) WatchConfig(ctx context.Context, path string, opts ...LoadOption) error {
	ctx, cancel := s.app.WhileOpen(ctx)
	defer cancel()
	o := loadOptionsOf(opts)
	var applied []byte
	return configwatch.Watch(ctx, path, o.read, func(data []byte, err error) {
		var config Config
		if err == nil {
			err = configwatch.CheckWhole(path, data, applied)
		}
		if err == nil {
			config, err = configfile.Parse(path, data, o.format)
		}
		if err != nil {
			s.app.ReportReload(err)
			return
		}
		applied = data
		_ = s.app.Apply(ctx, config) // it reports by itself
	})
}

// A LoadOption changes how [LoadConfig] reads a file.
type LoadOption func(*loadOptions)

type loadOptions struct {
	format   configfile.Format
	maxBytes int64
}

// ConfigFormat names the client that a file was written for, such as "cursor"
// or "codex", where its path does not.
func ConfigFormat(name string) LoadOption {
	return func(o *loadOptions) { o.format = configfile.Format(name) }
}

// ConfigLimit replaces the limit of 32 MiB on a file's size.
func ConfigLimit(maxBytes int64) LoadOption { return func(o *loadOptions) { o.maxBytes = maxBytes } }

func loadOptionsOf(opts []LoadOption) (o loadOptions) {
	for _, set := range opts {
		set(&o)
	}
	return o
}

func (o loadOptions) read(path string) ([]byte, error) { return configfile.Read(path, o.maxBytes) }
