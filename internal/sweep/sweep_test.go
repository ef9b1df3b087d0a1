//go:build linux

package sweep

import (
	"slices"
	"strings"
	"testing"
)

func TestCommandsAreNamedInOrder(t *testing.T) {
	for _, test := range []struct {
		options   Options
		templates []string
		want      []string
	}{
		{Options{Lists: []string{"a 1,2", `b x\,y,z`}}, []string{"p {a} {b}"},
			[]string{"p 1 x,y", "p 2 x,y", "p 1 z", "p 2 z"}},
		{Options{Scans: []string{"n 0.1 0.3"}, Step: 0.1}, []string{"p {n}"}, []string{"p 0.1", "p 0.2", "p 0.3"}},
		{Options{Lists: []string{"n 1,2"}, Prepare: []string{"q {n}"}}, []string{"p"}, []string{"p (n=1)", "p (n=2)"}},
		{Options{Names: []string{"old"}}, []string{"p", "q"}, []string{"old", "q"}},
		{Options{Lists: []string{"n 1,2"}, Names: []string{"n{n}"}}, []string{"p {n}"}, []string{"n1", "n2"}},
	} {
		commands, err := test.options.Commands(test.templates)
		var names []string
		for _, c := range commands {
			names = append(names, c.Name)
		}
		if err != nil || !slices.Equal(names, test.want) {
			t.Errorf("%+v: got %q, %v; want %q", test.options, names, err, test.want)
		}
	}
}

func TestIfOneCommandNeedsAShellAllGetOne(t *testing.T) {
	commands, err := Options{}.Commands([]string{"p", "p | q"})
	if err != nil || !commands[0].Line.NeedsShell() {
		t.Errorf("got %v, %v; want the first command to have a shell too", commands, err)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for want, options := range map[string]Options{
		"--setup is given 3 times": {Setup: []string{"a", "b", "c"}},
		"needs a shell":            {NoShell: true},
		"at most 1000 commands":    {Scans: []string{"n 1 1e18"}, Step: 1},
	} {
		if _, err := options.Commands([]string{"p", "p | q"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
