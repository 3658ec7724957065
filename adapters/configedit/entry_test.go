package configedit_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/domain"
)

var (
	awkward = []string{
		"1.10", "yes", "*", "#", "a #b", "~", "null", "0x1F", "2024-01-01", "- x", "a: b", "a:", "<<", "{x}", "[", "&a", "!t", "%", "@p/q",
		`"`, "'", `C:\temp\new`, " padded ", "two\n  lines\n", "${TOKEN:-a b}", "$${x}", "é😀", "---", "https://h/p?a=1#f",
	}
	names = []string{"a", "No", "null", "1", "X-Y", "true", "#h"}
	globs = []string{"read", "*_file", "[ab]*", "1.10", "no"}

	// choices holds the values of the fields that do not take any of their type.
	choices = map[string][]any{
		"Command": {"run", "yes", "1.10", "/opt/my tools/run", "${HOME}/x"}, "URL": {"https://h/p?a=1#f", "${URL}"},
		"Scope(KillScope)": {domain.KillTree, domain.KillGroup}, "Transport": {domain.SSE},
		"Protocol": {domain.ProtocolLegacy, domain.ProtocolStateless}, "Grant": {domain.AuthorizationCode, domain.ClientCredentials},
		"Trust": {domain.TrustFull, domain.Untrusted}, "Concurrency": {domain.Parallel, domain.Serial}, "Enabled(Switch)": {domain.On, domain.Off},
		"Keepalive": {time.Duration(-1), time.Minute}, "MaxToolRounds": {-1, 3}, "Include": {[]string{}, globs}, "Spare": {[]string{}, awkward},
		"Exclude": {globs}, "Always": {globs}, "Never": {globs}, "EnvPassthrough": {globs}, "CAFile": {"ca.pem", "~/my ca#1"},
		"EnvFile":  {"~/my #1.env", "${HOME}/.env"}, // the loader makes a relative one absolute
		"Identity": {domain.IdentityHeader{Name: "X-User", Value: "1.10"}, domain.IdentityHeader{Name: "X-User", FromProfile: true}},
	}
	localFields  = []string{"Command", "Args", "Env", "Dir", "EnvFile", "EnvPassthrough", "Stop", "KeepRunner", "Recycle"}
	remoteFields = []string{"URL", "Headers", "Identity", "Transport", "TLS", "Proxy", "OAuth"}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// fill sets fields by reflection, so that one added later is set too.
func fill(t *testing.T, r *rand.Rand, v reflect.Value, skip []string) {
	for field, value := range v.Fields() {
		own := slices.Concat(choices[field.Name], choices[field.Name+"("+field.Type.Name()+")"])
		switch kind := value.Kind(); {
		case slices.Contains(skip, field.Name):
		case field.Name != "Command" && field.Name != "URL" && kind != reflect.Struct && r.IntN(3) == 0:
		case own != nil:
			value.Set(reflect.ValueOf(pick(r, own)))
		case kind == reflect.Struct:
			fill(t, r, value, skip)
		case kind == reflect.Bool:
			value.SetBool(true)
		case value.CanInt():
			value.SetInt(1 + r.Int64N(60_000))
		case kind == reflect.String:
			value.SetString(pick(r, awkward))
		case kind == reflect.Slice:
			value.Set(reflect.ValueOf([]string{pick(r, awkward), "", pick(r, awkward)}))
		case kind == reflect.Map:
			value.Set(reflect.ValueOf(map[string]string{pick(r, names): pick(r, awkward), "empty": ""}))
		default:
			require.FailNow(t, "no way to fill "+field.Name)
		}
	}
}

func TestAnyEntrySurvivesBeingWrittenAndLoaded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var want domain.Server
		skip := slices.Concat([]string{"Err", "Warnings"}, pick(r, [][]string{localFields, remoteFields}))
		fill(t, r, reflect.ValueOf(&want).Elem(), skip)
		if tls := &want.Endpoint.TLS; tls.Insecure {
			tls.CAFile = "" // one key holds both
		}
		name := pick(r, slices.Concat(names, awkward[:20]))
		f := fileWith(t, "config.yaml", pick(r, []string{"", "{}"}))
		require.NoError(t, f.Add(t.Context(), map[string]domain.Server{name: want}, false))

		got, err := f.Parse(f.Path, []byte(textOf(t, f.Path)))
		require.NoError(t, err)
		require.Equal(t, map[string]domain.Server{name: want}, got.Servers, textOf(t, f.Path))
		require.NoError(t, f.Remove(t.Context(), name), textOf(t, f.Path))
	}
}
