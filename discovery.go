package mcpvisor

import (
	"os"
	"path/filepath"

	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/adapters/discovery"
)

type (
	// Discovery finds config files, and approves those of a project.
	Discovery = discovery.Finder
	// FoundConfig is a config file that a [Discovery] has read.
	FoundConfig = discovery.File
)

// Discover looks at the user's own config.yaml, at other clients' files, and at
// the project files in dir, which may be a stranger's. Of the options,
// [WithHome] and [InMemory] apply.
func Discover(dir string, opts ...Option) *Discovery {
	dirs := optionsOf(opts).dirs
	o := discovery.Options{
		Own:      within(dirs.Config, "config.yaml"),
		Project:  []discovery.Place{{Client: "mcpvisor", Path: "mcpvisor.yaml"}},
		Dir:      dir,
		StateDir: within(dirs.State, "projects"),
		Read:     func(path string) ([]byte, error) { return configfile.Read(path, 0) },
		Defaults: configfile.Defaults,
		Parse: func(user Server, path string, data []byte, format string) (Config, error) {
			return configfile.ParseUnder(user, path, data, configfile.Format(format))
		},
	}
	home, _ := os.UserHomeDir()
	appData, _ := os.UserConfigDir()
	for _, client := range configfile.Clients(home, appData) {
		place := discovery.Place{Client: client.Name, Format: string(client.Format)}
		for _, place.Path = range client.UserFiles {
			// With no home the path is relative, and a project's file would pass for the user's.
			if filepath.IsAbs(place.Path) {
				o.User = append(o.User, place)
			}
		}
		for _, place.Path = range client.ProjectFiles {
			o.Project = append(o.Project, place)
		}
	}
	return discovery.New(o)
}
