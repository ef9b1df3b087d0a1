//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// parses says whether a line of the manual names a command, its flags and its arguments rightly.
func parses(t *testing.T, where, script string) (calls int) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), where)
	if err != nil {
		t.Errorf("%v in\n%s", err, script)
		return 0
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, _ := node.(*syntax.CallExpr)
		if call == nil || len(call.Args) == 0 || call.Args[0].Lit() != "optbench" {
			return true
		}
		calls++
		words, err := expand.Fields(
			&expand.Config{Env: expand.FuncEnviron(func(string) string { return "1" })},
			call.Args[1:]...)
		if err != nil {
			t.Errorf("%s: %v", where, err)
			return true
		}
		cmd, rest, err := Root().Find(joinParameters(words))
		if err == nil {
			cmd.InitDefaultHelpFlag()
			cmd.InitDefaultVersionFlag()
			err = cmd.ParseFlags(rest)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err != nil {
			t.Errorf("%s: optbench %s: %v", where, strings.Join(words, " "), err)
		}
		return true
	})
	return calls
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	root := Root()
	for _, cmd := range append(root.Commands(), root) {
		if !cmd.Hidden && parses(t, cmd.Name(), cmd.Example) == 0 {
			t.Errorf("%s has none", cmd.Name())
		}
	}
}

func manual(t *testing.T) map[string]string {
	pages, _ := filepath.Glob("../../docs/*.md")
	texts := map[string]string{}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		texts[page] = string(text)
	}
	return texts
}

func TestTheManualsCommandsAreValid(t *testing.T) {
	calls := 0
	for page, text := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
			calls += parses(t, page, block[1])
		}
	}
	if calls < 20 {
		t.Errorf("only %d were found", calls)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	texts, notInAnchor := manual(t), regexp.MustCompile(`[^\w -]`)
	for page, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			found := link[2] == ""
			for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(texts[target], -1) {
				found = found ||
					strings.ReplaceAll(
						strings.ToLower(notInAnchor.ReplaceAllString(heading[1], "")),
						" ",
						"-",
					) == link[2]
			}
			if err != nil || !found {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}
