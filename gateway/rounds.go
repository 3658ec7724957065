package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// gatherTime lets questions that a server asks together go out in one round.
const gatherTime = 10 * time.Millisecond

// A flight is a call by a client of the stateless revision. Such a client is
// asked in a result, and repeats its request with the answers. The call to the
// server runs once, and is parked between those rounds.
type flight struct {
	first     *request
	round     atomic.Pointer[request]
	questions chan *question
	cancel    context.CancelFunc
	done      chan struct{}
	result    []byte
	err       error

	// These belong to the round under way, or else to the gateway's lock.
	open   []*question
	keys   []string // of the server's, which the host bounds
	resume chan struct{}
}

type question struct {
	key, method string
	params      []byte
	answer      chan []byte
}

// answer runs a method, or the next round of one.
func (g *Gateway) answer(r *request, m method) ([]byte, error) {
	switch {
	case r.stateless && m.asks && r.state != "":
		r.client.line.leave(r.exchange) // its call is past the line
		f, err := g.unpark(r)
		if err != nil {
			return nil, err
		}
		return g.attend(f, r)
	case !r.stateless || !m.asks || !r.mayBeAsked():
		return m.run(context.WithValue(r.ctx, requestKey{}, r), r)
	}

	f := &flight{first: r, questions: make(chan *question), done: make(chan struct{})}
	r.flight = f
	f.round.Store(r)
	ctx, cancel := context.WithCancel(context.WithValue(context.WithoutCancel(r.ctx), requestKey{}, r))
	f.cancel = cancel
	if !g.tasks.spawn(func() {
		defer close(f.done)
		defer cancel()
		defer g.survive(&f.err)
		f.result, f.err = m.run(ctx, r)
	}) {
		cancel()
		return nil, errClosing
	}
	return g.attend(f, r)
}

// ask puts a question in the next round, and waits for its answer.
func (f *flight) ask(ctx context.Context, key, method string, params []byte) ([]byte, error) {
	q := &question{key: key, method: method, params: params, answer: make(chan []byte, 1)}
	for questions := f.questions; ; questions = nil {
		select {
		case questions <- q:
		case answer := <-q.answer:
			return answer, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// attend waits for the call's end or its next questions.
func (g *Gateway) attend(f *flight, r *request) ([]byte, error) {
	f.round.Store(r)
	defer f.round.CompareAndSwap(r, nil)
	var gathered <-chan time.Time
	for {
		if len(f.open) > 0 && gathered == nil {
			gathered = time.After(gatherTime)
		}
		select {
		case <-f.done:
			return f.result, f.err
		case <-r.ctx.Done():
			f.cancel()
			<-f.done
			return f.result, f.err
		case q := <-f.questions:
			f.add(q)
		case <-gathered:
			r.parked = true
			return g.park(f)
		}
	}
}

// add opens a question, under the server's key if it has one that is not used up.
// A server's question that the first request has answered in advance needs no round.
func (f *flight) add(q *question) {
	serversOwn := q.key != "" && !slices.Contains(f.keys, q.key)
	if serversOwn {
		f.keys = append(f.keys, q.key)
	} else {
		q.key = rand.Text()
	}
	if answer := rawjson.Member(f.first.answers, q.key); serversOwn && rawjson.IsObject(answer) {
		q.answer <- answer
	} else {
		f.open = append(f.open, q)
	}
}

// park returns the result that asks the open questions. Its state is a secret that is good for one retry.
func (g *Gateway) park(f *flight) ([]byte, error) {
	var requests object
	for _, q := range f.open {
		requests = requests.with(q.key, object{}.withText("method", q.method).with("params", q.params).end())
	}
	state, resume := rand.Text(), make(chan struct{})

	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.parked) >= g.opts.MaxClients || !g.calls.rejoin() {
		f.cancel()
		return nil, errors.New("too many calls wait for an answer, so this one was cancelled. It may have run in part: check its effect before calling it again")
	}
	g.parked[state], f.resume = f, resume
	if !g.tasks.spawn(func() { g.expire(f, state, resume) }) {
		delete(g.parked, state)
		g.calls.leave()
		f.cancel()
		return nil, errClosing
	}
	return object{}.withText("resultType", "input_required").with("inputRequests", requests.end()).withText("requestState", state).end(), nil
}

// expire cancels a parked call whose client does not come back.
func (g *Gateway) expire(f *flight, state string, resume <-chan struct{}) {
	defer g.calls.leave()
	life := g.life
	if c := f.first.client; c.stream {
		life = c.life
	}
	select {
	case <-resume:
	case <-life.Done():
	case <-time.After(g.opts.AnswerTimeout):
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.parked[state] != nil {
		delete(g.parked, state)
		f.cancel()
	}
}

// unpark hands a retry's answers to its call. Questions that it leaves out stay open.
func (g *Gateway) unpark(r *request) (*flight, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.parked[r.state]
	if f == nil || !r.repeats(f.first) {
		return nil, invalidParams("the requestState has expired, has been used, or belongs to another request or replica. " +
			"The call may have run: check its effect before calling it again")
	}
	delete(g.parked, r.state)
	close(f.resume)
	var open []*question
	for _, q := range f.open {
		if answer := rawjson.Member(r.answers, q.key); rawjson.IsObject(answer) {
			q.answer <- answer
		} else {
			open = append(open, q)
		}
	}
	f.open = open
	return f, nil
}

func (r *request) repeats(first *request) bool {
	a, b := r.client, first.client
	sameClient := a == b || !a.stream && !b.stream && a.user == b.user
	return sameClient && r.method == first.method && r.name == first.name && r.uri == first.uri
}
