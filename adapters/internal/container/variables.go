package container

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
)

// Lists of variables, separated by white space.
const (
	// locators tell a client where its engine, settings and storage are.
	locators = `PATH HOME USER LOGNAME TMPDIR LD_LIBRARY_PATH DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK
		XDG_CACHE_HOME XDG_CONFIG_DIRS XDG_CONFIG_HOME XDG_DATA_DIRS XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME
		ALL_PROXY HTTP_PROXY HTTPS_PROXY NO_PROXY SSL_CERT_DIR SSL_CERT_FILE
		DOCKER_API_VERSION DOCKER_CERT_PATH DOCKER_CONFIG DOCKER_CONTEXT DOCKER_HOST DOCKER_TLS DOCKER_TLS_VERIFY
		CONTAINER_CONNECTION CONTAINER_HOST CONTAINER_PROXY CONTAINER_SSHKEY
		CONTAINERS_CONF CONTAINERS_CONF_OVERRIDE CONTAINERS_HELPER_BINARY_DIR CONTAINERS_MACHINE_PROVIDER
		CONTAINERS_STORAGE_CONF PODMAN_CONNECTIONS_CONF PODMAN_NO_PAUSE_PROCESS STORAGE_DRIVER STORAGE_OPTS`
	// credentials let it in.
	credentials = "CONTAINER_PASSPHRASE DOCKER_CUSTOM_HEADERS"
)

// passwords matches an address up to the end of its password, in two groups of
// which one is empty. A proxy's address may lack the scheme.
var passwords = regexp.MustCompile(`(?i)(://[^:/@]*):.*@|^(\w+_proxy=[^:/@]*):[^/].*@`)

func engineVariables(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return !setsOneOf(entry, locators) && !setsOneOf(entry, credentials)
	})
}

func setsOneOf(entry, names string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.Contains(strings.Fields(names), strings.ToUpper(name))
}

// WithoutSecrets returns the claim as it may be written to a file: without the
// engine's credentials and the passwords in addresses.
func WithoutSecrets(c engine.Claim) engine.Claim {
	c.Flags = withoutPasswords(c.Flags)
	c.Env = slices.DeleteFunc(withoutPasswords(c.Env), func(entry string) bool { return setsOneOf(entry, credentials) })
	return c
}

func withoutPasswords(words []string) (clean []string) {
	for _, word := range words {
		clean = append(clean, passwords.ReplaceAllString(word, "$1$2@"))
	}
	return clean
}
