//go:build linux

package bench

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A redactor puts $NAME in place of the environment's values, which commands
// and logs may repeat.
type redactor struct {
	*strings.Replacer
	// secrets knows only the variables whose names say that they are secret.
	secrets *strings.Replacer
}

var (
	// publicVariable matches variables whose values are ordinary words.
	publicVariable = regexp.MustCompile(`^(_|TERM.*|COLORTERM|LANG.*|LC_.*|USER|LOGNAME|HOSTNAME|XDG_SESSION.*)$`)
	shellSpecial   = regexp.MustCompile("[\\\\\"$`]")
)

// newRedactor also knows the variables of a matrix, unless that is nil.
func newRedactor(m *matrix.Matrix) redactor {
	env := os.Environ()
	var text []byte
	if m != nil {
		for _, w := range m.Workloads {
			env = append(env, w.Env...)
		}
		for _, set := range m.FlagSets {
			// The other variables of a flag set are what tells its variant apart, so a report must show them.
			env = append(env, secret.Among(set.Variables)...)
		}
		text, _ = os.ReadFile(m.Path)
	}
	var all, secrets [][2]string
	seen := map[string]bool{}
	for _, setting := range env {
		if seen[setting] {
			continue
		}
		seen[setting] = true
		name, value, _ := strings.Cut(setting, "=")
		// A reader needs a path to act on a message, so paths are not hidden.
		if isExistingPath(value) || publicVariable.MatchString(name) {
			continue
		}
		for _, spelling := range spellingsOf(name, value, text) {
			replacement := [2]string{spelling, "$" + name}
			all = append(all, replacement)
			if secret.Named(name) {
				secrets = append(secrets, replacement)
			}
		}
	}
	return redactor{secret.Replacer(all), secret.Replacer(secrets)}
}

func isExistingPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// A value that is shorter than this is not hidden, since it would match other text by chance.
const shortestValue, shortestSecret = 8, 4

// spellingsOf lists the forms in which a variable's value, or a part of it, may appear in commands and logs.
func spellingsOf(name, value string, matrixText []byte) (spellings []string) {
	shortest := shortestValue
	if secret.Named(name) {
		shortest = shortestSecret
	}
	parts := slices.Collect(strings.Lines(value))
	if bytes.Contains(matrixText, []byte("$"+name)) || bytes.Contains(matrixText, []byte("${"+name)) {
		// The matrix may have split the value into flags.
		parts = append(parts, strings.Fields(value)...)
	}
	if address, err := url.Parse(value); err == nil {
		password, _ := address.User.Password()
		parts = append(parts, password)
	}
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if len(part) < shortest {
			continue
		}
		// Commands are quoted for a shell, and lines of output are quoted as in Go.
		forShell := shellSpecial.ReplaceAllString(part, `\$0`)
		forGo := strconv.Quote(part)
		spellings = append(spellings, part, forShell, forGo[1:len(forGo)-1])
	}
	return spellings
}

func (r redactor) hide(text string) string { return r.Replace(text) }

func (r redactor) hideAll(texts []string) (hidden []string) {
	for _, text := range texts {
		hidden = append(hidden, r.hide(text))
	}
	return hidden
}

func (r redactor) hideGate(g *results.Gate) *results.Gate {
	if g == nil {
		return nil
	}
	hidden := *g
	// A path or a revision that a variable happens to hold is still needed to repeat it.
	secrets := redactor{Replacer: r.secrets}
	hidden.Command, hidden.Explain = secrets.hide(g.Command), secrets.hide(g.Explain)
	return &hidden
}

func (r redactor) hideSides(sides *results.Sides) *results.Sides {
	if sides == nil {
		return nil
	}
	hidden := *sides
	hidden.Explain = r.secrets.Replace(sides.Explain)
	return &hidden
}
