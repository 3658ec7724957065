package oauth

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

const callbackPath = "/callback"

// A callback is the loopback address that a browser is sent back to.
type callback struct {
	url      string
	listener net.Listener
	prompt   ports.LoginPrompt
	trail    *trail // of the run that the answer belongs to
}

func listen(port int, prompt ports.LoginPrompt) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; end the other login, or change oauth.redirect_port", err)
	}
	return &callback{url: "http://" + listener.Addr().String() + callbackPath, listener: listener, prompt: prompt}, nil
}

func (c *callback) close() { _ = c.listener.Close() }

// fetch sends the person to the page, and returns what the browser or the prompt brings back.
func (c *callback) fetch(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	page, err := url.Parse(args.URL)
	odd := func(r rune) bool { return r == ' ' || r == '"' || !unicode.IsPrint(r) }
	if err != nil || page.Scheme != "http" && page.Scheme != "https" || page.Host == "" || strings.ContainsFunc(args.URL, odd) {
		return nil, fmt.Errorf("the login page %s is not a plain http or https address, so it was not opened", domain.Excerpt(args.URL))
	}
	state := page.Query().Get("state")

	visit, end := context.WithCancel(ctx)
	defer end()
	answers := make(chan url.Values, 1)
	defer c.serve(state, func(answer url.Values) {
		select {
		case answers <- answer:
		default:
		}
		end()
	})()

	returnedTo, err := c.prompt.Visit(visit, args.URL)
	if err == nil && returnedTo == "" {
		<-visit.Done()
	}
	select {
	case answer := <-answers:
		return c.resultOf(answer)
	default:
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	}
	_, query, _ := strings.Cut(strings.Trim(returnedTo, " \t\r\n\"'<>"), "?")
	query, _, _ = strings.Cut(query, "#")
	answer, _ := url.ParseQuery(query) // the state shows whether it is whole
	if !hasState(answer, state) {
		return nil, fmt.Errorf("that address is not from this login; log in again, and paste the whole address that begins with %s", c.url)
	}
	return c.resultOf(answer)
}

// serve takes only the answer to this login, so that no stray request can end
// it. Its pages repeat nothing of the request.
func (c *callback) serve(state string, take func(url.Values)) (stop func()) {
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		answer := r.URL.Query()
		if r.URL.Path != callbackPath || !hasState(answer, state) {
			http.Error(w, "This is not the login that the application is waiting for.", http.StatusBadRequest)
			return
		}
		if _, err := c.resultOf(answer); err != nil {
			fmt.Fprintln(w, "The login failed. The application says why.")
		} else {
			fmt.Fprintln(w, "You can close this page and go back to the application.")
		}
		take(answer)
	})
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(c.listener) })
	return func() {
		// Browsers open sockets that they never use, which Shutdown would wait for.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
		serving.Wait()
	}
}

func hasState(answer url.Values, state string) bool {
	return state != "" && subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(state)) == 1
}

// resultOf checks the issuer of a refusal. The SDK checks that of a code, and never sees a refusal.
func (c *callback) resultOf(answer url.Values) (*auth.AuthorizationResult, error) {
	refusal := domain.Excerpt(strings.TrimSpace(answer.Get("error") + " " + answer.Get("error_description")))
	switch {
	case answer.Has("error") && answer.Has("iss") && !sameIssuer(answer.Get("iss"), c.trail.issuer):
		return nil, fmt.Errorf("the answer came from another authorization server than %s", domain.Excerpt(c.trail.issuer))
	case answer.Get("error") == "invalid_scope":
		return nil, fmt.Errorf("the login was refused: %s; check oauth.scope, or log out to forget the scopes of earlier logins and calls", refusal)
	case answer.Has("error"):
		return nil, fmt.Errorf("the login was refused: %s", refusal)
	case answer.Get("code") == "":
		return nil, errors.New("the authorization server sent the browser back without a code")
	}
	return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
}
