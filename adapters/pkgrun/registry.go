package pkgrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/mcpvisor/mcpvisor/adapters/internal/lookpath"
	"github.com/mcpvisor/mcpvisor/adapters/internal/webjson"
	"github.com/mcpvisor/mcpvisor/domain/runner"
	"github.com/mcpvisor/mcpvisor/ports"
)

const maxListingBytes = 64 << 20

var errNoRelease = errors.New("the registry has no release that matches")

// registryOf returns where the runner most likely looks for pkg. A wrong guess
// lets nothing through, since the runner is held to the version that was checked.
func registryOf(cmd ports.Command, inv runner.Invocation, pkg runner.Package) string {
	flags := inv.Options
	if pkg.Ecosystem == runner.NPM {
		settings := readNpmSettings(cmd, flags).values
		scope, _, _ := strings.Cut(pkg.Name, "/")
		return cmp.Or(settings[scope+":registry"], settings["reg"], settings["registry"], "https://registry.npmjs.org")
	}
	fromEnv := cmp.Or(lookpath.Getenv(cmd.Env, "UV_DEFAULT_INDEX"), lookpath.Getenv(cmd.Env, "UV_INDEX_URL"))
	if inv.Program == "pipx" {
		fromEnv = lookpath.Getenv(cmd.Env, "PIP_INDEX_URL")
	}
	return cmp.Or(flags["default-index"], flags["index-url"], flags["i"], fromEnv, "https://pypi.org/simple")
}

// resolve returns the version that a fresh install of pkg would get.
func resolve(ctx context.Context, registry string, pkg runner.Package) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout/2)
	defer cancel()
	req := webjson.Request{
		URL:      strings.TrimRight(registry, "/") + "/" + url.PathEscape(pkg.Name),
		Accept:   "application/vnd.npm.install-v1+json, application/json;q=0.8",
		MaxBytes: maxListingBytes,
	}
	var listing interface {
		pick(wanted string) (string, error)
	} = &npmListing{}
	if pkg.Ecosystem == runner.PyPI {
		req.URL, req.Accept, listing = req.URL+"/", "application/vnd.pypi.simple.v1+json", &pythonListing{}
	}
	if err := req.Do(ctx, listing); err != nil {
		name := "the registry"
		if u, err := url.Parse(registry); err == nil {
			name = cmp.Or(u.Host, name)
		}
		return "", fmt.Errorf("asking %s: %w", name, err)
	}
	return listing.pick(pkg.Wanted)
}

type npmListing struct {
	Tags     map[string]string   `json:"dist-tags"`
	Versions map[string]struct{} `json:"versions"`
}

// pick follows npm: a tag's version, else the latest if it is in range, else the highest that is.
func (n *npmListing) pick(wanted string) (string, error) {
	if tagged, err := semver.StrictNewVersion(n.Tags[cmp.Or(wanted, "latest")]); err == nil {
		return tagged.Original(), nil
	}
	allowed, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", errNoRelease
	}
	var matches []*semver.Version
	for text := range n.Versions {
		if v, err := semver.StrictNewVersion(text); err == nil && allowed.Check(v) {
			if text == n.Tags["latest"] {
				return text, nil
			}
			matches = append(matches, v)
		}
	}
	if len(matches) == 0 {
		return "", errNoRelease
	}
	return slices.MaxFunc(matches, (*semver.Version).Compare).Original(), nil
}

type pythonListing struct {
	Versions []string `json:"versions"`
	Files    []struct {
		Name   string          `json:"filename"`
		Yanked json.RawMessage `json:"yanked"` // false, true or a reason
	} `json:"files"`
}

// pick returns the highest version in range that has a file which is not
// yanked, and a pre-release only if there is no other.
func (p *pythonListing) pick(wanted string) (string, error) {
	allowed, err := pep440.NewSpecifiers(cmp.Or(wanted, ">=0.dev0"))
	if err != nil {
		return "", err
	}
	var finals, previews []pep440.Version
	for _, text := range p.Versions {
		switch v, err := pep440.Parse(text); {
		case err != nil || text != strings.TrimSpace(text) || !allowed.Check(v):
		case v.IsPreRelease():
			previews = append(previews, v)
		default:
			finals = append(finals, v)
		}
	}
	for _, versions := range [][]pep440.Version{finals, previews} {
		slices.SortFunc(versions, pep440.Version.Compare)
		for _, v := range slices.Backward(versions) {
			if p.offers(v.Original()) {
				return v.Original(), nil
			}
		}
	}
	return "", errNoRelease
}

func (p *pythonListing) offers(version string) bool {
	for _, file := range p.Files {
		stem := strings.TrimSuffix(strings.TrimSuffix(file.Name, ".tar.gz"), ".zip") + "-"
		if strings.Contains(stem, "-"+version+"-") && (file.Yanked == nil || string(file.Yanked) == "false") {
			return true
		}
	}
	return false
}
