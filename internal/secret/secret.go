// Package secret knows the variables of the environment that hold secrets.
package secret

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var secretName = regexp.MustCompile(
	`(?i)secret|token|passw|credential|(api|access|private)key|(^|_)(key|pass|pin|pat)($|_)`,
)

// Named reports whether a variable's name says that its value is secret.
func Named(variable string) bool { return secretName.MatchString(variable) }

// IsIn reports whether a variable holds a secret: by its name, or as the password of a URL.
func IsIn(name, value string) bool {
	address, err := url.Parse(value)
	if err != nil {
		return Named(name)
	}
	_, hasPassword := address.User.Password()
	return hasPassword || Named(name)
}

// shortest is the length of the shortest secret. It keeps values such as "true" from matching by chance.
const shortest = 8

// A variable is an environment variable that holds a secret.
type variable struct{ name, value string }

// Among returns the settings, each NAME=value, that hold a secret.
func Among(settings []string) (found []string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if !IsIn(name, value) || len(value) < shortest {
			continue
		}
		// The path of a key file is no secret, and the reader of a message may need it.
		if _, err := os.Stat(value); err != nil || !filepath.IsAbs(value) {
			found = append(found, setting)
		}
	}
	return found
}

func secrets() (found []variable) {
	for _, setting := range Among(os.Environ()) {
		name, value, _ := strings.Cut(setting, "=")
		found = append(found, variable{name, value})
	}
	return found
}

var setting = regexp.MustCompile(`(?:^|\s)(["']?[A-Za-z_]\w*=(?:"[^"]*"|'[^']*'|\S)+)`)

// HideSettings is [Hide] for a line of shell, whose own words NAME=value may hold secrets too.
func HideSettings(line string) string {
	unquote := strings.NewReplacer(`"`, "", "'", "")
	for _, match := range setting.FindAllStringSubmatch(line, -1) {
		word := unquote.Replace(match[1])
		name, value, _ := strings.Cut(word, "=")
		// A secret of the environment is left to Hide, which knows the variable that it came from.
		isLiteral := !strings.HasPrefix(value, "$") && Hide(value) == value
		if isLiteral && Among([]string{word}) != nil {
			line = strings.ReplaceAll(line, value, "$"+name)
		}
	}
	return Hide(line)
}

var replacer = sync.OnceValue(func() *strings.Replacer {
	return newReplacer(func(name string) string { return "$" + name })
})

func newReplacer(spell func(name string) string) *strings.Replacer {
	var pairs [][2]string
	for _, s := range secrets() {
		pairs = append(pairs, [2]string{s.value, spell(s.name)})
	}
	return Replacer(pairs)
}

// Hide replaces the value of each secret variable of the environment by $NAME. It leaves the values of other
// variables alone.
func Hide(text string) string { return replacer().Replace(text) }

// Replace is [Hide] with another spelling of each variable.
func Replace(text string, spell func(name string) string) string {
	if Hide(text) == text {
		return text
	}
	return newReplacer(spell).Replace(text)
}

// Replacer replaces the first string of each pair by the second. Longer strings are tried first, so that one
// secret that starts with another is replaced whole.
func Replacer(pairs [][2]string) *strings.Replacer {
	longestFirst := func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) }
	var flat []string
	for _, pair := range slices.SortedStableFunc(slices.Values(pairs), longestFirst) {
		flat = append(flat, pair[:]...)
	}
	return strings.NewReplacer(flat...)
}
