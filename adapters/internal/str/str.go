// Package str stands in for package strings in code that the guardian runs,
// which may import nothing that Go initialises after package os.
package str

import "runtime"

// Cut splits s around the first sep. Without one, all of s comes before.
func Cut(s string, sep byte) (before, after string) {
	for i := range len(s) {
		if s[i] == sep {
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

// Split returns the parts of s between separators, without the empty ones.
func Split(s string, sep byte) []string {
	var parts []string
	for s != "" {
		var part string
		if part, s = Cut(s, sep); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// Base returns what follows the last path separator, or all of s if there is none.
func Base(s string) string {
	i := len(s)
	for i > 0 && s[i-1] != '/' && (s[i-1] != '\\' || runtime.GOOS != "windows") {
		i--
	}
	return s[i:]
}

// HasPrefix reports whether s begins with one of the prefixes.
func HasPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if len(s) >= len(prefix) && s[:len(prefix)] == prefix {
			return true
		}
	}
	return false
}

// Lower returns s with its ASCII letters in lower case.
func Lower(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}
