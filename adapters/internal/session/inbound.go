package session

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// Receive takes one frame from the server, and keeps it. What is not JSON-RPC
// is reported as noise. stream is the id of the request in whose response the
// frame came, or 0 where all requests share one stream.
func (s *Session) Receive(frame []byte, stream int64) {
	frame = bytes.TrimSpace(bytes.TrimPrefix(frame, []byte("\uFEFF")))
	if len(frame) == 0 {
		return
	}
	frame = validUTF8(frame)
	understood := false
	// Revision 2025-03-26 allows batches.
	if rawjson.IsArray(frame) && rawjson.Check(frame, s.target.Limits.JSONDepth) == nil {
		for element := range rawjson.Elements(frame) {
			understood = s.link.route(element, stream) || understood
		}
	} else {
		understood = s.link.route(frame, stream)
	}
	if !understood {
		s.target.Observer.Noise(frame)
	}
}

// route acts on one message, and reports false if it is none. A flawed answer
// fails its own request, which would otherwise wait for its timeout.
func (l *link) route(frame []byte, stream int64) bool {
	m, ok := parseMessage(frame, l.target.Limits.JSONDepth)
	if !ok {
		return false
	}
	l.target.Observer.Heard()
	switch {
	case m.method == "":
		return l.deliver(l.answeredID(m, stream), l.answerOf(m))
	case !rawjson.IsAbsent(m.id):
		return l.serve(frame, m.params, stream)
	}

	l.notified(m, frame, stream)
	return true
}

// notified bypasses the SDK, whose queue for notifications has no bound.
func (l *link) notified(m message, frame []byte, stream int64) {
	id, observer := l.target.ID, l.target.Observer
	switch m.method {
	case "notifications/progress":
		l.progress(parseProgress(m.params))
	case "notifications/message":
		observer.Log(parseLog(m.params))
		l.logToCaller(m.params, stream)
	case "notifications/tools/list_changed":
		observer.ToolsChanged()
	case "notifications/resources/list_changed":
		observer.Announce(domain.ResourcesChanged{ServerID: id})
	case "notifications/prompts/list_changed":
		observer.Announce(domain.PromptsChanged{ServerID: id})
	case "notifications/resources/updated":
		observer.Announce(domain.ResourceUpdated{ServerID: id, URI: rawjson.String(rawjson.Member(m.params, "uri"))})
	case "notifications/elicitation/complete":
		observer.Announce(domain.ElicitationCompleted{ServerID: id, ID: rawjson.String(rawjson.Member(m.params, "elicitationId"))})
	case "notifications/subscriptions/acknowledged":
		l.acknowledge(m.params, stream)
	case MethodCancelled:
		l.withdrawInquiry(frame)
	}
}

// answeredID finds the request that m answers. Some old servers refuse the
// discovery probe with a null id.
func (l *link) answeredID(m message, stream int64) int64 {
	if id := requestNumber(m.id); id != 0 || stream != 0 {
		return cmp.Or(id, stream)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, ex := range l.pending {
		if ex.handshake && ex.method == MethodDiscover {
			return id
		}
	}
	return 0
}

func (l *link) answerOf(m message) answer {
	flaw := m.flaw
	switch {
	case errors.Is(flaw, rawjson.ErrTooDeep):
		flaw = fmt.Errorf("nested more than %d deep (settings.limits.json_depth)", l.target.Limits.JSONDepth)
	case flaw != nil:
	case !rawjson.IsAbsent(m.error):
		return answer{refusal: parseError(m.error)}
	case rawjson.IsObject(m.result):
		return answer{result: m.result, wantsInput: rawjson.String(m.resultType) == "input_required"}
	default:
		flaw = errors.New("not an object")
	}
	return answer{fault: &domain.Fault{Err: fmt.Errorf("the server's answer is %w", flaw), Answered: true}}
}

func (l *link) progress(token int64, p domain.Progress) {
	l.mu.Lock()
	ex := l.pending[token]
	wanted := ex != nil && ex.abandonedAt.IsZero() && ex.request.Watcher != nil
	l.mu.Unlock()
	if wanted {
		ex.request.Watcher.Progress(p)
	}
}

// TooLarge is the error for a message past the size limit.
func TooLarge(limits domain.Limits) error {
	return fmt.Errorf("the server sent a message of more than %d bytes (settings.limits.message_mb)", limits.MessageBytes)
}
