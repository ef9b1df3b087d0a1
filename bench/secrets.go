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
	var found [][2]string
	seen := map[string]bool{}
	for _, setting := range env {
		if seen[setting] {
			continue
		}
		seen[setting] = true
		name, value, _ := strings.Cut(setting, "=")
		// A short value would match by chance, and a path is needed to act on a message.
		shortest := 8
		if secret.Named(name) {
			shortest = 4
		}
		if _, err := os.Stat(value); err == nil && filepath.IsAbs(value) || publicVariable.MatchString(name) {
			continue
		}
		parts := slices.Collect(strings.Lines(value))
		if bytes.Contains(text, []byte("$"+name)) || bytes.Contains(text, []byte("${"+name)) {
			// The matrix may have split it into flags.
			parts = append(parts, strings.Fields(value)...)
		}
		if address, err := url.Parse(value); err == nil {
			password, _ := address.User.Password()
			parts = append(parts, password)
		}
		for _, part := range parts {
			if part = strings.TrimSpace(part); len(part) < shortest {
				continue
			}
			// Commands are quoted for a shell, and lines of output as in Go.
			quoted := strconv.Quote(part)
			for _, spelling := range []string{part, shellSpecial.ReplaceAllString(part, `\$0`), quoted[1 : len(quoted)-1]} {
				found = append(found, [2]string{spelling, "$" + name})
			}
		}
	}
	secrets := slices.DeleteFunc(slices.Clone(found), func(pair [2]string) bool { return !secret.Named(pair[1][1:]) })
	return redactor{secret.Replacer(found), secret.Replacer(secrets)}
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
