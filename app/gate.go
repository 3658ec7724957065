package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// errJudgeAgain sends a call back to the gate: its tool's live definition needs
// an approval that the one it was let through on did not.
var errJudgeAgain = errors.New("the tool's definition has changed")

// cleared reports whether the call may run the tool. It needs the server's lock.
func (c *call) cleared(tool *domain.Tool) bool {
	s := c.server
	return !s.spec().Policy.NeedsApproval(tool) || c.approved == tool.NativeName && c.approvedOn == s.epoch || s.allowed[tool.NativeName]
}

// passGate gets the approval that the call needs, without waking the server.
func (c *call) passGate(ctx context.Context, args json.RawMessage, approver ports.Approver) (err error) {
	s := c.server
	if c.tool == nil || !s.spec().Policy.NeedsApproval(c.tool) {
		return nil
	}
	var cleared bool
	s.update(func() {
		c.approvedOn, c.approved = s.epoch, ""
		// Nobody should be asked about a call that cannot run.
		if cleared = c.cleared(c.tool); !s.worthWaitingFor(c) {
			err = s.unavailable(c.name)
		}
	})
	if cleared || err != nil {
		return err
	}

	c.reportQueued()
	request := domain.ApprovalRequest{Profile: s.id.Profile, Tool: *c.tool, Arguments: bytes.Clone(args)}
	decision, err := ask(ctx, cmp.Or(approver, s.profile.approver), request)
	if err != nil {
		return &domain.CallError{Name: c.name, Kind: domain.ErrDenied, Cause: s.output.masker().Error(err)}
	}
	c.approved = c.tool.NativeName
	if decision == domain.AllowAlways {
		s.update(func() {
			if s.allowed == nil {
				s.allowed = map[string]bool{}
			}
			s.allowed[c.approved] = c.approvedOn == s.epoch
		})
	}
	return nil
}

// ask returns an error for anything but a timely yes.
func ask(ctx context.Context, approver ports.Approver, request domain.ApprovalRequest) (decision domain.Decision, err error) {
	if approver == nil {
		return domain.Deny, errors.New("it needs approval, and there is no one to ask. The user can trust the server or approve the tool in the config")
	}
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("the approver panicked: %v. Tell the user, and do not try again", panicked)
		}
	}()
	decision, err = approver.Approve(ctx, request)
	switch err = cmp.Or(ctx.Err(), err); {
	case err != nil:
		return domain.Deny, fmt.Errorf("asking for approval failed: %w. Ask the user before trying again", err)
	case decision != domain.AllowOnce && decision != domain.AllowAlways:
		return domain.Deny, errors.New("approval was refused. Do not try again unless the user asks for it")
	}
	return decision, nil
}
