package configfile

import (
	"math"
	"strings"

	"github.com/mcpvisor/mcpvisor/domain"
)

// identityHeader only warns of a mistake, and then sends no such header.
func identityHeader(to *domain.IdentityHeader) func(field) {
	return func(f field) {
		var header domain.IdentityHeader
		source, check := "static", report{source: f.report.source}
		warn := f.warn
		f.report = &check
		table("identity_header: {name: X-User, value_from: profile}", []key{
			{"name", 0, text(&header.Name, "name: HEADER")},
			{"value_from", 0, oneOf(&source, "static", "profile")},
			{"value", 0, text(&header.Value, "value: TEXT")},
		})(f)
		header.FromProfile = source == "profile"
		if check.err != nil || check.warnings != nil || !headerName().MatchString(header.Name) || header.Value == "" && !header.FromProfile {
			header = domain.IdentityHeader{}
			warn("ignored; write {name: HEADER, value: TEXT} or {name: HEADER, value_from: profile}")
		}
		*to = header
	}
}

func verification(to *domain.TLS) func(field) {
	return func(f field) {
		if verify, ok := f.boolean(); ok {
			to.Insecure, to.CAFile = !verify, ""
		} else {
			to.Insecure = false
			text(&to.CAFile, "true, false or the path of a CA bundle")(f)
		}
	}
}

func clientCertificate(to *domain.TLS) func(field) {
	const form = "FILE, [CERTIFICATE, KEY] or [CERTIFICATE, KEY, PASSWORD]"
	return func(f field) {
		to.KeyFile, to.KeyPassword = "", ""
		if f.kind != list {
			text(&to.CertFile, form)(f)
			return
		}
		parts := f.texts(form)
		if len(parts) < 2 || len(parts) > 3 {
			f.fail("write " + form)
			return
		}
		parts = append(parts, "")
		to.CertFile, to.KeyFile, to.KeyPassword = parts[0], parts[1], parts[2]
	}
}

// oauth reads OAuth settings. Giving any turns it on.
func oauth(to *domain.OAuth) func(field) {
	return func(f field) {
		to.Enabled = true
		switchOr(boolean(&to.Enabled), "oauth: {client_id: ID, scope: SCOPES}", []key{
			{"client_id", 0, text(&to.ClientID, "client_id: ID")},
			{"client_secret", 0, text(&to.ClientSecret, `client_secret: "${VARIABLE}"`)},
			{"client_metadata_url", 0, text(&to.ClientMetadataURL, `client_metadata_url: "https://HOST/PATH"`)},
			{"scope", 0, scopes(&to.Scope)},
			{"redirect_port", 0, port(&to.RedirectPort)},
			{"grant", 0, oneOf(&to.Grant, domain.AuthorizationCode, domain.ClientCredentials)},
		})(f)
	}
}

func port(to *int) func(field) {
	return func(f field) {
		if n, ok := f.number(); ok && n >= 0 && n <= math.MaxUint16 && n == math.Trunc(n) {
			*to = int(n)
		} else {
			f.fail("write a port up to 65535, or 0 for any free one")
		}
	}
}

func scopes(to *string) func(field) {
	const form = `scope: "read write"`
	return byKind(list, func(f field) { *to = strings.Join(f.texts(form), " ") }, text(to, form))
}

func authentication(to *domain.OAuth) func(field) {
	return func(f field) {
		switch f.word() {
		case "oauth":
			to.Enabled = true
		case "none":
			to.Enabled = false
		default:
			f.fail("write oauth or none; a fixed token belongs in headers")
		}
	}
}
