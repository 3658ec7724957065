package pkgrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/domain/runner"
	"github.com/mcpvisor/mcpvisor/ports"
)

const (
	checkTimeout   = 12 * time.Second
	parallelChecks = 16
)

// check returns the arguments to run with, once every package has passed.
func (l *Launcher) check(ctx context.Context, cmd ports.Command, inv runner.Invocation) ([]string, error) {
	limit := checkTimeout
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2) // failing open must leave time to launch
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	packages := slices.SortedStableFunc(slices.Values(inv.Packages), runner.LastFirst)
	pins, errs := make([]string, len(packages)), make([]error, len(packages))
	var checks errgroup.Group
	checks.SetLimit(parallelChecks)
	for i, pkg := range packages {
		checks.Go(func() error {
			pins[i], errs[i] = l.checkPackage(bounded, cmd, inv, pkg)
			return nil
		})
	}
	_ = checks.Wait()
	if err := errors.Join(ctx.Err(), errors.Join(errs...)); err != nil {
		return nil, err
	}
	args := cmd.Args
	for i, pkg := range packages {
		if pins[i] != "" {
			args = pkg.Pin(args, pins[i])
		}
	}
	return args, nil
}

// checkPackage returns a version only if the runner must be held to it.
func (l *Launcher) checkPackage(ctx context.Context, cmd ports.Command, inv runner.Invocation, pkg runner.Package) (pin string, _ error) {
	release := ports.Release{Ecosystem: pkg.Ecosystem, Name: pkg.Name, Version: pkg.Version}
	verdict, err := l.advisories.Malware(ctx, release)
	switch {
	case err != nil && l.strict:
		return "", fmt.Errorf("%s could not be checked for malware, and malware_check is strict: %w", describe(release), err)
	case err != nil:
		l.logger.Warn("the malware check failed, so the package runs unchecked", "package", pkg.Name, "error", err)
		return "", nil
	case len(verdict.IDs) == 0:
		return "", nil
	case !verdict.SomeVersions || pkg.Version != "":
		return "", malware(release, verdict)
	}

	// Some releases are malware: find the one that the runner would take, and judge that.
	registry, ids := registryOf(cmd, inv, pkg), strings.Join(verdict.IDs, ", ")
	key := strings.Join([]string{registry, pkg.Ecosystem, pkg.Name, pkg.Wanted, ids}, "\n")
	cleared, _ := l.pins.Load(key)
	release.Version, err = resolve(ctx, registry, pkg)
	if err != nil && cleared != "" {
		release.Version, err = cleared, nil
	}
	if err == nil {
		verdict, err = l.advisories.Malware(ctx, release)
	}
	switch {
	case err == nil && len(verdict.IDs) > 0:
		l.noteUnsaved(l.pins.Remove(key))
		return "", malware(release, verdict)
	case err == nil:
		cleared = release.Version
		l.noteUnsaved(l.pins.Save(key, cleared))
	case cleared == "" || l.strict:
		return "", domain.PermanentFault(fmt.Errorf(
			"some releases of the %s package %s are malware (%s), and the one that would run could not be cleared; ask for an exact version that is not listed: %w",
			pkg.Ecosystem, pkg.Name, ids, err))
	}
	l.logger.Info("some releases of the package are malware, so it is held to a clean one", "package", pkg.Name, "version", cleared, "advisories", ids)
	return cleared, nil
}

func malware(release ports.Release, verdict ports.Verdict) error {
	return domain.PermanentFault(fmt.Errorf("%s is known malware (%s) and was not run; read https://osv.dev/vulnerability/%s, then remove or replace it",
		describe(release), strings.Join(verdict.IDs, ", "), verdict.IDs[0]))
}

func describe(r ports.Release) string {
	return strings.TrimSpace(fmt.Sprintf("the %s package %s %s", r.Ecosystem, r.Name, r.Version))
}

func (l *Launcher) noteUnsaved(err error) {
	if err != nil {
		l.logger.Warn("a record about a package could not be saved", "error", err)
	}
}
