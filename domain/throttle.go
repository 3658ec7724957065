package domain

import "time"

// A Throttle passes on notices that all say the same: the first at once, and
// those that follow it closely as one, a moment later.
type Throttle struct {
	dueAt, passedAt time.Time
}

// Notice returns the state after a notice has come.
func (t Throttle) Notice(now time.Time) Throttle {
	t.dueAt = Earliest(t.dueAt, Latest(now, t.passedAt.Add(refreshGap)))
	return t
}

// DueAt is when to pass a notice on, or zero if none waits.
func (t Throttle) DueAt() time.Time { return t.dueAt }

// Pass returns the state after one has been passed on.
func (t Throttle) Pass(now time.Time) Throttle { return Throttle{passedAt: now} }
