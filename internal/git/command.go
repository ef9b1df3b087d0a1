package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// A command says where and how to run git.
type command struct {
	dir string
	env []string
	// config holds settings as NAME=VALUE.
	config []string
	input  string
}

// redirections are set by git for its hooks, and would lead to another repository.
var redirections = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"}

// readOnly keeps git from starting hooks and daemons, and from writing to the repository.
var readOnly = []string{"core.fsmonitor=false", "core.splitIndex=false", "core.hooksPath=" + os.DevNull}

// run returns what git printed, without the last newline.
func (c command) run(ctx context.Context, args ...string) (string, error) {
	options := []string{"--no-optional-locks", "--literal-pathspecs", "-C", c.dir}
	for _, setting := range slices.Concat(readOnly, c.config) {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(redirections, name)
	})
	cmd.Env = slices.Concat(inherited, c.env)
	cmd.Stdin = strings.NewReader(c.input)
	// With no terminal, neither git nor ssh can stop to ask for a password.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		said := strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: ")
		return "", errors.New("git: " + cmp.Or(said, err.Error()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// reading returns the command with text as its standard input.
func (c command) reading(text string) command {
	c.input = text
	return c
}

// quoting escapes a path as git reads one between double quotes.
var quoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quote(path string) string { return `"` + quoting.Replace(path) + `"` }

// lines joins items that git reads one to a line.
func lines(items []string) string { return strings.Join(items, "\n") + "\n" }

// names splits what -z makes git print.
func names(out string) []string { return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }) }

// nameList joins names as -z makes git read them.
func nameList(names []string) string {
	var list strings.Builder
	for _, name := range names {
		list.WriteString(name)
		list.WriteByte(0)
	}
	return list.String()
}
