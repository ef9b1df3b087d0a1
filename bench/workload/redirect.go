//go:build linux

package workload

import (
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/fspath"
)

// These two match what stands around a whole path, in a syntax that sed reads too. The path may
// follow an option, as in -I/src, but nothing that makes it the end of a longer one, as in "$dir"/src.
const (
	beforePath = `((^|[[:space:]=:,;({|&\\[]|:-|(^|[[:space:],"'=])(-[[:alnum:]_]+|[@<>]+))["']*)`
	afterPath  = `([^[:alnum:]_.+-]|$)`
)

var endsPath = regexp.MustCompile("^" + afterPath)

// A Redirection turns paths into one folder to the same paths in another.
type Redirection struct {
	from, to string
	// mention is nil if nothing is changed.
	mention *regexp.Regexp
	// spared holds folders to which paths are left alone. They may lie within from.
	spared []string
}

// Redirect returns the redirection from one absolute folder to another. Paths into the spared folders are left
// alone. If from is empty or the root, the redirection changes nothing.
func Redirect(from, to string, spared ...string) Redirection {
	if from == "" || from == "/" {
		return Redirection{}
	}
	spared = slices.DeleteFunc(
		append(slices.Clip(spared), to),
		func(dir string) bool { return !fspath.Holds(from, dir) },
	)
	return Redirection{from, to, regexp.MustCompile(beforePath + regexp.QuoteMeta(from)), spared}
}

// Text redirects each path in a text.
func (r Redirection) Text(text string) string {
	if r.mention == nil || !strings.Contains(text, r.from) {
		return text
	}
	var edited strings.Builder
	copied := 0
	for _, match := range r.mention.FindAllStringIndex(text, -1) {
		start, end := match[1]-len(r.from), match[1]
		leadsTo := func(dir string) bool { return strings.HasPrefix(text[start:], dir) }
		if endsPath.MatchString(text[end:]) && !slices.ContainsFunc(r.spared, leadsTo) {
			edited.WriteString(text[copied:start] + r.to)
			copied = end
		}
	}
	return edited.String() + text[copied:]
}

// All returns a new slice with each word redirected. A word may be an argument or the setting of a variable.
func (r Redirection) All(words []string) []string {
	redirected := make([]string, len(words))
	for i, word := range words {
		redirected[i] = r.Text(word)
	}
	return redirected
}

// Sed returns the same edit as a script for sed -E. The target folder must already be escaped for sed.
func (r Redirection) Sed() string {
	pattern := strings.ReplaceAll(beforePath+regexp.QuoteMeta(r.from)+afterPath, "#", `\#`)
	// Two paths with only one character between them cannot both match in one pass, so there are two passes.
	// Each pass replaces a path with a newline, which no line contains. The last command puts the target there.
	mark := "s#" + pattern + `#\1\n\5#g;`
	return mark + mark + `s#\n#` + r.to + "#g"
}

// Mentions reports whether a text has a path into a folder.
func Mentions(text, dir string) bool { return Redirect(dir, "").Text(text) != text }
