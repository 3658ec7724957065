//go:build linux || darwin

package tree

import (
	"errors"
	"sync"
	"time"
)

// scanPatience bounds how long a scan chases processes that fork and exec under it.
const scanPatience = 100 * time.Millisecond

// A snapshot is the process table at about one moment. It is never changed.
type snapshot struct {
	byPID map[int]*process
	// children and sessions list processes by parent and by session.
	children, sessions map[int][]*process
	// marked lists them by each part of their marker.
	marked map[string][]*process
	// since is the start time below which no marker was read.
	since        time.Duration
	begun, ended time.Time
}

// A Scanner reads the process table for any number of trees, so that those that
// ask at about the same time share one reading. The zero value is ready for use.
type Scanner struct {
	mu   sync.Mutex
	last *snapshot
}

// Rest returns how long a census that can wait should wait, so that scanning
// takes about 2% of one core however busy the servers are.
func (s *Scanner) Rest() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		return 0
	}
	rest := min(50*s.last.ended.Sub(s.last.begun), 500*time.Millisecond)
	return time.Until(s.last.ended.Add(rest))
}

// snapshot returns a reading begun after asked, with the markers of all processes started since.
func (s *Scanner) snapshot(asked time.Time, since time.Duration) (*snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.last; last != nil {
		if last.begun.After(asked) && last.since <= since {
			return last, nil
		}
		since = min(since, last.since)
	}
	snap, err := scan(since)
	if err == nil {
		s.last = snap
	}
	return snap, err
}

func scan(since time.Duration) (*snapshot, error) {
	begun := time.Now()
	var table []*process
	seen := map[int]bool{}
	var environ []byte
	patience := scanPatience

	// A process that ends under our eyes may have left a child that the listing
	// missed, so list again.
	for round, again := 0, true; again && (round < 2 || time.Since(begun) < scanPatience); round++ {
		pids, err := listPIDs()
		if err != nil {
			return nil, err
		}
		again = false
		for _, pid := range pids {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			p, err := inspect(pid)
			if errors.Is(err, errGone) {
				again = true
				continue
			} else if err != nil {
				return nil, err
			}
			if p.Start >= since && p.zombie { // it has no environment to read
				again = true
			} else if p.Start >= since {
				if environ, err = readEnviron(pid, environ, &patience); err != nil && !errors.Is(err, errGone) {
					return nil, err
				}
				p.marks = marksIn(environ)
				again = again || len(environ) == 0
			}
			table = append(table, &p)
		}
	}
	snap := index(table)
	snap.since, snap.begun, snap.ended = since, begun, time.Now()
	return snap, nil
}

func index(table []*process) *snapshot {
	s := &snapshot{
		byPID:    map[int]*process{},
		children: map[int][]*process{},
		sessions: map[int][]*process{},
		marked:   map[string][]*process{},
	}
	for _, p := range table {
		// A process loses its session while it is reaped, and would then pass for a stranger who leads it.
		// This also drops sessions led from outside the PID namespace, which can be the host's but never a server's.
		if p.session <= 0 {
			continue
		}
		s.byPID[p.PID] = p
		s.children[p.parent] = append(s.children[p.parent], p)
		s.sessions[p.session] = append(s.sessions[p.session], p)
		for _, mark := range p.marks {
			s.marked[mark] = append(s.marked[mark], p)
		}
	}
	return s
}

func (s *snapshot) find(id Identity) *process {
	if p := s.byPID[id.PID]; p != nil && p.Identity == id {
		return p
	}
	return nil
}
