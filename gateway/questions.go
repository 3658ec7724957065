package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

const emptyForm = `{"type":"object","properties":{}}`

// HostOptions give a host the sampler and the elicitor that put a server's
// request to the client whose call caused it. For a call that came through no
// gateway, sampling fails and elicitation is declined.
func HostOptions() []mcpvisor.Option {
	return []mcpvisor.Option{mcpvisor.WithSampler(caller{}), mcpvisor.WithElicitor(caller{})}
}

// caller is the client that the context's request came from.
type caller struct{}

func (caller) Sample(ctx context.Context, req mcpvisor.SamplingRequest) (mcpvisor.SamplingResult, error) {
	r, _ := ctx.Value(requestKey{}).(*request)
	if r == nil || r.capability("sampling") == nil {
		return mcpvisor.SamplingResult{}, errors.New("the calling client does not offer sampling")
	}
	if len(req.Tools) > 0 && rawjson.Member(r.capability("sampling"), "tools") == nil {
		return mcpvisor.SamplingResult{}, errors.New("the calling client does not offer sampling with tools")
	}
	answer, err := r.ask(ctx, req.Key, "sampling/createMessage", samplingParams(req))
	if err != nil {
		return mcpvisor.SamplingResult{}, err
	}
	content := rawjson.Member(answer, "content")
	if rawjson.IsObject(content) {
		content = rawjson.AppendArray(nil, [][]byte{content})
	} else if !rawjson.IsArray(content) {
		return mcpvisor.SamplingResult{}, errors.New("the client's answer has no content")
	}
	blocks := mcpvisor.Result{Raw: object{}.with("content", content).end()}
	return mcpvisor.SamplingResult{Model: textOf(answer, "model"), StopReason: textOf(answer, "stopReason"), Content: blocks.Content()}, nil
}

// samplingParams are the server's, within its entry's limits.
func samplingParams(req mcpvisor.SamplingRequest) []byte {
	params := replaced(req.Raw, "maxTokens", []byte(strconv.Itoa(req.MaxTokens)))
	// To the client all servers are one, so it would share the others' context.
	params = replaced(params, "includeContext", nil)
	if req.Model == "" {
		return params
	}
	hints := rawjson.AppendArray(nil, [][]byte{object{}.withText("name", req.Model).end()})
	return replaced(params, "modelPreferences", replaced(rawjson.Member(params, "modelPreferences"), "hints", hints))
}

func (caller) Elicit(ctx context.Context, question mcpvisor.Elicitation) (mcpvisor.ElicitationResult, error) {
	r, _ := ctx.Value(requestKey{}).(*request)
	if r == nil || !r.elicits(question.URL != "") {
		return mcpvisor.ElicitationResult{Action: mcpvisor.Decline}, nil
	}
	params := object{}.withText("message", question.Message)
	switch {
	case question.URL != "":
		params = params.withText("mode", "url").withText("url", question.URL)
		if !r.stateless {
			id := cmp.Or(question.ID, question.URL) // the older revisions demand one
			r.client.awaitVisit(visit{question.Server, id})
			params = params.withText("elicitationId", id)
		}
	case rawjson.IsAbsent(question.Schema):
		params = params.with("requestedSchema", []byte(emptyForm))
	default:
		params = params.with("requestedSchema", question.Schema)
	}
	var result mcpvisor.ElicitationResult
	answer, err := r.ask(ctx, question.Key, "elicitation/create", params.end())
	if err == nil {
		err = json.Unmarshal(answer, &result)
	}
	return result, err
}

// Roots is asked only under a request that has offered them.
func (caller) Roots(ctx context.Context, _ mcpvisor.ServerID) ([]mcpvisor.Root, error) {
	answer, err := ctx.Value(requestKey{}).(*request).ask(ctx, "", "roots/list", []byte("{}"))
	if err != nil {
		return nil, err
	}
	var roots []mcpvisor.Root
	err = json.Unmarshal(rawjson.Member(answer, "roots"), &roots)
	return roots, err
}

// Approve never allows more than the one call, since the host would extend that to all clients.
func (c caller) Approve(ctx context.Context, req mcpvisor.ApprovalRequest) (mcpvisor.Decision, error) {
	if r, _ := ctx.Value(requestKey{}).(*request); r == nil || !r.elicits(false) {
		return mcpvisor.Deny, errors.New("this client cannot show a question, so the server must be trusted or the tool approved in the gateway's config")
	}
	answer, err := c.Elicit(ctx, mcpvisor.Elicitation{Message: fmt.Sprintf("Allow server %q to run its tool %q with these arguments?\n\n%s",
		req.Tool.Server, req.Tool.NativeName, visible(req.Arguments))})
	if err != nil || answer.Action != mcpvisor.Accept {
		return mcpvisor.Deny, err
	}
	return mcpvisor.AllowOnce, nil
}

// visible writes JSON on one line, with an escape for each character that a person could not see.
func visible(raw []byte) string {
	var shown strings.Builder
	for _, r := range string(raw) {
		switch {
		case r < ' ':
		case unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			shown.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&shown, `\u%04x`, unit)
			}
		}
	}
	return shown.String()
}

// elicits reports whether the client can show a page, or else a form.
func (r *request) elicits(page bool) bool {
	declared := r.capability("elicitation")
	forms, pages := rawjson.Member(declared, "form") != nil, rawjson.Member(declared, "url") != nil
	if page {
		return pages
	}
	return declared != nil && (forms || !pages)
}

// ask puts a request to the client, in the way of its revision.
func (r *request) ask(ctx context.Context, key, method string, params []byte) ([]byte, error) {
	switch {
	case r.flight != nil:
		return r.flight.ask(ctx, key, method, params)
	case r.stateless:
		return nil, fmt.Errorf("a client cannot be asked during %s", r.method)
	}
	g := r.client.gateway
	// ctx has passed through the host's own SDK client, so only r.ctx is sure to name the right stream.
	onStream, cancel := context.WithTimeout(r.ctx, g.opts.AnswerTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	// No context ends a write, and a client that does not read must not keep its place on the server.
	answer, err := []byte(nil), errClosing
	select {
	case <-g.tasks.start(func() { answer, err = g.sendRaw(onStream, r.session, method, params) }):
		return answer, err
	case <-onStream.Done():
		return nil, onStream.Err()
	}
}
