//go:build linux

package golang

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// Family is the family of the go command with its standard compiler.
const Family toolchain.Family = "go"

// Command is the usual name of the go command.
const Command = "go"

// oldestMinor is the minor version of Go 1.22, the first release whose linker has -randlayout.
const oldestMinor = 22

// thisToolchain keeps the go command from handing over to another version, as a go.mod may ask it to.
const thisToolchain = "GOTOOLCHAIN=local"

var versionLine = regexp.MustCompile(`(?m)^go version .*?go(1\.(\d+)[\w.]*)`)

// Identify fills in a toolchain whose Driver is a go command.
//
// The name "go" means the version that this command runs in the current folder, which may be one that it has
// downloaded. Any other name or path means that very installation.
func Identify(ctx context.Context, t *toolchain.Toolchain) (bool, error) {
	env := toolchain.Environment()
	local := workload.WithEnv(env, thisToolchain)
	if text, _ := toolchain.Ask(ctx, "", local, t.Driver, "version"); !versionLine.MatchString(text) {
		return false, nil
	}
	if t.CC != Command {
		env = local
	}
	settings, err := askSettings(ctx, t.Driver, env)
	if err != nil {
		return false, err
	}
	t.Family = Family
	t.Driver = filepath.Join(settings["GOROOT"], "bin", "go")
	text, err := toolchain.Ask(ctx, "", local, t.Driver, "version")
	m := versionLine.FindStringSubmatch(text)
	if m == nil {
		return false, fmt.Errorf("%s does not say its version: %w", t.Driver, err)
	}
	// Go's releases are told apart by their second number.
	t.Version = m[1]
	t.Major, _ = strconv.Atoi(m[2])
	if t.Major < oldestMinor {
		return false, toolchain.Skip("go %s is too old; install 1.%d or later", t.Version, oldestMinor)
	}
	t.ToolDirs = []string{filepath.Join(settings["GOROOT"], "pkg", "tool", runtime.GOOS+"_"+runtime.GOARCH)}
	t.Parts = []string{filepath.Join(t.ToolDirs[0], "compile"), filepath.Join(t.ToolDirs[0], "link")}
	t.Linker = t.Parts[1]
	return true, nil
}

// askSettings returns what `go env` prints under some options.
func askSettings(ctx context.Context, command string, env []string, options ...string) (map[string]string, error) {
	text, err := toolchain.Ask(ctx, "", env, append([]string{command, "env", "-json"}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("%s env: %w", command, withGoError(err))
	}
	// Any warnings come before the object.
	start := strings.Index("\n"+text, "\n{")
	var settings map[string]string
	if err := json.NewDecoder(strings.NewReader(text[max(start, 0):])).Decode(&settings); err != nil {
		return nil, fmt.Errorf("%s env: %w", command, err)
	}
	return settings, nil
}

// goError matches a complaint of the compiler, the linker or the go command.
var goError = regexp.MustCompile(
	`(?m)^(\S+\.(go|s|mod):\d+(:\d+)?: .*|flag provided but not defined: .*|invalid value .*|(\S*/)?link: .*|go: .*)$`,
)

// workFolderLine matches what the go command prints because we pass -work.
var workFolderLine = regexp.MustCompile(`(?m)^WORK=/.*\n?`)

// withGoError returns a tool's failure the line of its log that explains it best.
func withGoError(err error) error {
	failure := workload.AsFailure(err)
	if failure.Log == "" || failure.Status != results.Failed {
		return err
	}
	failure.Log = workFolderLine.ReplaceAllString(failure.Log, "")
	for _, line := range goError.FindAllString(failure.Log, -1) {
		if !strings.HasPrefix(line, "go: downloading ") && !strings.HasPrefix(line, "go: warning: ") {
			failure.Reason = line
			break
		}
	}
	return &failure
}
