// Package discovery finds the config files of the user, of other clients and of
// a project, and keeps a project's files out of use until a person approves them.
package discovery

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpvisor/mcpvisor/adapters/internal/statefile"
	"github.com/mcpvisor/mcpvisor/domain"
)

// A Place is where a client may keep its servers.
type Place struct{ Client, Format, Path string }

// Options say where to look, and how to read what is there.
type Options struct {
	// Own is the user's own file, if any.
	Own string
	// User holds other clients' files, by absolute path.
	User []Place
	// Project holds files relative to Dir. Of two with a same-named server, the first wins.
	Project []Place
	Dir     string
	// StateDir holds the approvals. With none, they stay in memory.
	StateDir string

	Read func(path string) ([]byte, error)
	// Defaults returns those of the user's own file, and Parse takes them, or none, as user.
	Defaults func(path string, data []byte) domain.Server
	Parse    func(user domain.Server, path string, data []byte, format string) (domain.Config, error)
}

// A Finder reads the files anew at each call. It is safe for concurrent use.
type Finder struct {
	options   Options
	approvals *statefile.Store[approval]
}

type approval struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// A File is a config file as it was at one reading.
type File struct {
	// Path is absolute.
	Path string
	// Client is the program that the file belongs to, if that is known.
	Client string
	// Config is what the file says, unless Err says why it cannot be used. Its
	// servers are tied to its workspace, so that they can move to another config.
	Config domain.Config
	Err    error
	// Unapproved marks a project file whose content no one has approved. It may
	// be a stranger's: show it, and run nothing of it.
	Unapproved bool

	content []byte
}

// Text returns the content that was parsed. Escape it before you show it.
func (f File) Text() string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), f.content) // Err has what is not text
	return string(text)
}

func (f File) approval() approval {
	return approval{f.Path, fmt.Sprintf("%x", sha256.Sum256(f.content))}
}

// New returns a finder that has read nothing yet.
func New(options Options) *Finder {
	options.Dir = canonical(options.Dir)
	return &Finder{options, statefile.New[approval](options.StateDir, 1)}
}

// ClientFiles returns the files in which other clients keep the user's servers.
func (d *Finder) ClientFiles() (files []File) {
	for _, place := range d.options.User {
		known := slices.ContainsFunc(files, func(f File) bool { return sameFile(f.Path, place.Path) })
		if file, found := d.find(place, domain.Server{}); found && !known {
			files = append(files, file.tied(""))
		}
	}
	return files
}

// ProjectFiles returns the files of the project's folder that name servers, approved
// or not. Their configs are as written, without the user's defaults.
func (d *Finder) ProjectFiles() []File { return d.projectFiles(domain.Server{}) }

func (d *Finder) projectFiles(user domain.Server) (files []File) {
	for _, place := range d.options.Project {
		place.Path = filepath.Join(d.options.Dir, place.Path)
		if d.isUsers(place.Path) {
			continue
		}
		if file, found := d.find(place, user); found {
			files = append(files, d.ofProject(file))
		}
	}
	return files
}

// Open reads a file that the user has named, in the given format or else in that
// of its path. One of the project's files still needs its approval.
func (d *Finder) Open(path, format string) File {
	place := Place{Format: format, Path: filepath.Join(canonical(filepath.Dir(path)), filepath.Base(path))}
	for _, project := range d.options.Project {
		if inProject := filepath.Join(d.options.Dir, project.Path); sameFile(inProject, path) && !d.isUsers(path) {
			place.Path, place.Client = inProject, project.Client
			return d.ofProject(d.read(place, domain.Server{}))
		}
	}
	return d.read(place, domain.Server{}).tied("")
}

// Approve lets the servers of a project file run, for as long as that path has
// the content that file was read with.
func (d *Finder) Approve(file File) error {
	if file.Err != nil {
		return file.Err
	}
	return d.approvals.Save(file.Path, file.approval())
}

// Revoke takes back the approval of a project file, whatever content it was for.
func (d *Finder) Revoke(file File) error { return d.approvals.Remove(file.Path) }

func (d *Finder) ofProject(file File) File {
	approved, _ := d.approvals.Load(file.Path) // a record that cannot be read approves nothing
	file.Unapproved = approved != file.approval()
	return file.tied(d.options.Dir)
}

// isUsers tells the user's files from a project's, which have the same paths in the home folder.
func (d *Finder) isUsers(path string) bool {
	return sameFile(path, d.options.Own) || slices.ContainsFunc(d.options.User, func(p Place) bool { return sameFile(path, p.Path) })
}

// find passes over what names no server, and over what is no regular file:
// reading a pipe could block for ever.
func (d *Finder) find(place Place, user domain.Server) (file File, found bool) {
	if info, err := os.Stat(place.Path); err != nil || !info.Mode().IsRegular() {
		return File{}, false
	}
	file = d.read(place, user)
	return file, len(file.Config.Servers) > 0 || file.Err != nil && (file.content == nil || strings.TrimSpace(file.Text()) != "")
}

// read reads once: the same bytes are parsed, shown and approved.
func (d *Finder) read(place Place, user domain.Server) File {
	file := File{Path: place.Path, Client: place.Client}
	if file.content, file.Err = d.options.Read(place.Path); file.Err == nil {
		file.Config, file.Err = d.options.Parse(user, place.Path, file.content, place.Format)
	}
	return file
}

// Load returns the user's own config, joined by the servers of the approved
// project files, and the project files that were left out for want of approval.
//
// The user's entry wins over a project's of the same name, with a warning. A
// project's settings are ignored. Its servers get the preferences and the
// restrictions in the user's defaults, and no secret or grant. With no own file
// and no approved one, the error matches [fs.ErrNotExist].
func (d *Finder) Load() (config domain.Config, unapproved []File, err error) {
	var user domain.Server
	own := d.read(Place{Path: d.options.Own}, user)
	if config, err = own.Config, own.Err; err == nil {
		user = d.options.Defaults(own.Path, own.content)
	}
	for _, file := range d.projectFiles(user) {
		if file.Unapproved {
			unapproved = append(unapproved, file)
		} else if err == nil || errors.Is(err, fs.ErrNotExist) {
			join(&config, file)
			err = file.Err
		}
	}
	return config, unapproved, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// canonical gives a folder one path, however it was reached.
func canonical(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return dir
}
