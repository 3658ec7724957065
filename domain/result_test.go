package domain_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/domain"
)

func TestResult(t *testing.T) {
	result := domain.Result{Raw: []byte(`{"content":[{"type":"text","text":"a\tb"},{"type":"hologram","text":"no"},7,{"text":"c","type":"text"}],
		"structuredContent":12345678901234567890,"_meta":{},"isError":"true"}`)}
	assert.Equal(t, "a\tb\nc", result.Text())
	require.Len(t, result.Content(), 4)
	assert.JSONEq(t, `{"type":"hologram","text":"no"}`, string(result.Content()[1].Raw))
	assert.Equal(t, "7", string(result.Content()[2].Raw))
	assert.Equal(t, "12345678901234567890 {}", fmt.Sprintf("%s %s", result.Structured(), result.Meta()))
	assert.False(t, domain.IsToolError(result.Raw))
	assert.True(t, domain.IsToolError([]byte(`{"isError":true}`)))
}

func TestResourceContents(t *testing.T) {
	parts, err := domain.ParseResourceContents([]byte(`{"contents":[{"uri":"a","text":"x\ny","blob":null},{"mimeType":"m","blob":"\/w=="}]}`))
	require.NoError(t, err)
	require.Len(t, parts, 2)
	assert.Equal(t, []string{"a", "x\ny", "m", "\xff"}, []string{parts[0].URI, parts[0].Text, parts[1].MIMEType, string(parts[1].Blob)})
	for part, words := range map[string]string{`7`: "not an object", `{"text":7}`: "its text is not a string", `{"blob":"?"}`: "base64"} {
		_, err := domain.ParseResourceContents([]byte(`{"contents":[` + part + `]}`))
		require.ErrorContains(t, err, words)
	}
}

func TestCallError(t *testing.T) {
	cause := errors.New("why.") //nolint:revive // a cause from outside may end in a full stop
	for want, err := range map[string]*domain.CallError{
		"t did not run (call denied): why.":                                                {Name: "t", Kind: domain.ErrDenied, Cause: cause},
		"t did not run: context canceled.":                                                 {Name: "t", Kind: context.Canceled, Cause: context.Canceled},
		"t may have run (outcome unknown): why. Check its effect before calling it again.": {Name: "t", Kind: domain.ErrOutcomeUnknown, Cause: cause},
		`"" did not run (unknown tool): why.`:                                              {Kind: domain.ErrUnknownTool, Cause: cause},
		`"a\n\x1b[2J" did not run (unknown tool): why.`:                                    {Name: "a\n\x1b[2J", Kind: domain.ErrUnknownTool, Cause: cause},
		`"` + strings.Repeat("a", 200) + `"... did not run (unknown tool): why.`:           {Name: strings.Repeat("a", 999), Kind: domain.ErrUnknownTool, Cause: cause},
	} {
		require.EqualError(t, err, want)
		require.ErrorIs(t, err, err.Kind)
		require.ErrorIs(t, err, err.Cause)
	}
}

func TestFaultOf(t *testing.T) {
	plain := errors.New("plain")
	assert.Equal(t, domain.Fault{Err: plain}, domain.FaultOf(plain))
	wrapped := fmt.Errorf("context: %w", &domain.Fault{Err: plain, Kind: domain.Permanent, NotRun: true})
	assert.Equal(t, domain.Fault{Err: wrapped, Kind: domain.Permanent, NotRun: true}, domain.FaultOf(wrapped))
}
