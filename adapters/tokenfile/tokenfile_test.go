package tokenfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/tokenfile"
	"github.com/mcpvisor/mcpvisor/ports"
)

func TestEveryFieldOfTheKeyBindsTheTokens(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		store, saved := tokenfile.New(dir), ports.Tokens{Access: "a", Scopes: []string{"b"}}
		require.NoError(t, store.Save(t.Context(), ports.TokenKey{}, saved))
		load := func(key ports.TokenKey) ports.Tokens {
			tokens, err := store.Load(t.Context(), key)
			require.NoError(t, err)
			return tokens
		}
		assert.Equal(t, saved, load(ports.TokenKey{}))
		for _, key := range []ports.TokenKey{
			{Profile: "x"}, {Server: "x"}, {URL: "x"}, {ClientID: "x"}, {Grant: "x"},
		} {
			assert.Zero(t, load(key), key)
		}
		require.NoError(t, store.Delete(t.Context(), ports.TokenKey{}))
		assert.Zero(t, load(ports.TokenKey{}))
	}
}

func TestDeleteTakesWhatAKilledSaveLeftBehind(t *testing.T) {
	dir, other := t.TempDir(), ports.TokenKey{URL: "other"}
	files := func() []string {
		paths, err := filepath.Glob(filepath.Join(dir, "*", "*"))
		require.NoError(t, err)
		return paths
	}
	store := tokenfile.New(dir)
	require.NoError(t, store.Save(t.Context(), ports.TokenKey{}, ports.Tokens{Access: "a"}))
	require.NoError(t, os.WriteFile(files()[0]+"12345", []byte("a token"), 0o600))
	require.NoError(t, store.Save(t.Context(), other, ports.Tokens{Access: "b"}))

	require.NoError(t, store.Delete(t.Context(), ports.TokenKey{}))
	assert.Len(t, files(), 1)
	kept, err := store.Load(t.Context(), other)
	require.NoError(t, err)
	assert.Equal(t, "b", kept.Access)
}

func TestAFailedSaveDoesNotHideALaterLogin(t *testing.T) {
	dir, key := filepath.Join(t.TempDir(), "tokens"), ports.TokenKey{}
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	store := tokenfile.New(dir)
	require.Error(t, store.Save(t.Context(), key, ports.Tokens{Access: "mine"}))

	require.NoError(t, os.Remove(dir))
	require.NoError(t, tokenfile.New(dir).Save(t.Context(), key, ports.Tokens{Access: "theirs"}))
	tokens, err := store.Load(t.Context(), key)
	require.NoError(t, err)
	assert.Equal(t, "theirs", tokens.Access)
}
