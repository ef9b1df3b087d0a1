//go:build linux

package workload

import (
	"regexp"
	"strings"
)

// A Redirection turns paths into one folder to the same paths in another.
type Redirection struct {
	from *regexp.Regexp
	to   string
}

// Redirect gives the redirection from one absolute folder to another. With from empty, it changes nothing.
func Redirect(from, to string) Redirection {
	if from == "" || from == "/" {
		return Redirection{}
	}
	// The path may follow an option, as in -I/src, but not a longer path.
	before, after := `(^|[^\w./+-]|(?:^|[\s,"'])-\w+)`, `([^\w.+-]|$)`
	return Redirection{
		from: regexp.MustCompile(before + regexp.QuoteMeta(from) + after),
		to:   "${1}" + strings.ReplaceAll(to, "$", "$$") + "${2}",
	}
}

// Text redirects each path in a text.
func (r Redirection) Text(text string) string {
	if r.from == nil {
		return text
	}
	// Two paths that one character parts cannot both match at once.
	return r.from.ReplaceAllString(r.from.ReplaceAllString(text, r.to), r.to)
}

// All redirects each of some words, or settings of variables, in a new slice.
func (r Redirection) All(words []string) []string {
	redirected := make([]string, len(words))
	for i, word := range words {
		redirected[i] = r.Text(word)
	}
	return redirected
}
