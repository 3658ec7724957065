package configfile

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

func (n *node) boolean() (value, ok bool) {
	switch n.word() {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

func (n *node) number() (float64, bool) {
	v, err := strconv.ParseFloat(n.word(), 64)
	return v, err == nil
}

// duration reads seconds or a Go duration. A negative one is not ok.
func (n *node) duration() (time.Duration, bool) {
	if seconds, ok := n.number(); ok {
		nanoseconds := math.Round(seconds * 1e9)
		return time.Duration(nanoseconds), nanoseconds >= 0 && nanoseconds < math.MaxInt64
	}
	d, err := time.ParseDuration(strings.ReplaceAll(n.word(), " ", ""))
	return d, err == nil && d >= 0
}

// either reads a boolean as one of two values.
func either[T any](to *T, ifTrue, ifFalse T) func(field) {
	return func(f field) {
		switch on, ok := f.boolean(); {
		case !ok:
			f.fail("write true or false")
		case on:
			*to = ifTrue
		default:
			*to = ifFalse
		}
	}
}

func boolean(to *bool) func(field)  { return either(to, true, false) }
func opposite(to *bool) func(field) { return either(to, false, true) }

// byKind gives a value of one kind to read, and any other to otherwise.
func byKind(k kind, read, otherwise func(field)) func(field) {
	return func(f field) {
		if f.kind == k {
			read(f)
		} else {
			otherwise(f)
		}
	}
}

// orNone reads a count, or 0, which is stored as none.
func orNone(to *int, none int) func(field) {
	return func(f field) {
		if v, ok := f.number(); ok && v == 0 {
			*to = none
		} else {
			count(to, 1)(f)
		}
	}
}

func memoryLimit(to *int) func(field) {
	return func(f field) {
		if mb, ok := f.number(); ok && mb >= 0 && mb*(1<<20) < math.MaxInt {
			*to = int(mb * (1 << 20))
		} else {
			f.warn("ignored; write a number of MiB, such as 512, or 0 for no limit")
		}
	}
}

// malwareCheck takes a word that it does not know for the strictest setting.
func malwareCheck(to *domain.MalwareCheck) func(field) {
	return func(f field) {
		switch on, ok := f.boolean(); {
		case ok && on:
			*to = domain.CheckOn
		case ok:
			*to = domain.CheckOff
		default:
			if *to = domain.CheckStrict; f.word() != string(domain.CheckStrict) {
				f.warn("taken as strict; write on, strict or off")
			}
		}
	}
}

// count reads a positive whole number of units.
func count(to *int, unit int) func(field) {
	return func(f field) {
		switch v, ok := f.number(); {
		case !ok || v < 1 || v != math.Trunc(v):
			f.fail("write a whole number above 0, in digits alone")
		case v*float64(unit) >= math.MaxInt:
			f.fail("the number is too large; write a smaller one")
		default:
			*to = int(v) * unit
		}
	}
}

func oneOf[T ~string](to *T, choices ...T) func(field) {
	return func(f field) {
		if v := T(f.word()); slices.Contains(choices, v) {
			*to = v
		} else {
			f.fail("write one of %q", choices)
		}
	}
}

const durationForm = `write seconds, such as 30, or a duration, such as "15m"`

func duration(to *time.Duration) func(field) {
	return func(f field) {
		switch d, ok := f.duration(); {
		case !ok:
			f.fail(durationForm)
		case d == 0:
			f.warn("0 does not turn this off, so the default is kept; " + durationForm)
		default:
			*to = d
		}
	}
}

func keepalive(to *time.Duration) func(field) {
	return func(f field) {
		if on, ok := f.boolean(); ok && !on {
			*to = -1
			return
		}
		duration(to)(f)
	}
}

func recycleAfter(to *time.Duration) func(field) {
	return func(f field) {
		if d, ok := f.duration(); ok {
			*to = d
		} else {
			f.warn("ignored; " + durationForm + ", or 0 for never")
		}
	}
}

func text(to *string, form string) func(field) {
	return func(f field) {
		if f.is(scalar, form) {
			*to = f.literal()
		}
	}
}

func textList(to *[]string, form string) func(field) {
	return func(f field) { *to = f.texts(form) }
}

// texts returns a list's items as they were typed. It is never nil.
func (f field) texts(form string) []string {
	texts := make([]string, 0, len(f.items))
	if !f.is(list, form) {
		return texts
	}
	for _, item := range f.items {
		f.node, f.line = item, item.line
		// YAML takes the home folder, ~, for a null.
		if f.text == "~" || f.is(scalar, "each item as text in quotes") {
			texts = append(texts, f.literal())
		}
	}
	return texts
}
