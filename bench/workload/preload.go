//go:build linux

package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// If the loader cannot preload a library, it runs the program without it. Unless that is
// checked, a missing allocator would be reported as exactly as fast as the default allocator.

// preloadSeparators divide the entries of LD_PRELOAD. The loader has no way to escape them.
const preloadSeparators = " :"

func splitPreloads(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(preloadSeparators, r) })
}

// askedPreloads returns the entries of LD_PRELOAD in env that the matrix asks for. It leaves out the entries that
// are only inherited from this process.
func askedPreloads(p Program, env []string) []string {
	list, _ := matrix.Variables(env).Lookup(matrix.Preload)
	if _, isSet := p.Variables.Lookup(matrix.Preload); isSet {
		return splitPreloads(list)
	}
	inherited := splitPreloads(os.Getenv(matrix.Preload))
	return slices.DeleteFunc(splitPreloads(list), func(entry string) bool { return slices.Contains(inherited, entry) })
}

// anchorPreloads makes relative paths in LD_PRELOAD absolute, so that they hold in a command that changes its folder.
func anchorPreloads(env []string, dir string) []string {
	list, isSet := matrix.Variables(env).Lookup(matrix.Preload)
	if !isSet || strings.ContainsAny(dir, preloadSeparators+"$") {
		return env
	}
	entries := splitPreloads(list)
	for i, entry := range entries {
		// The loader searches for a bare name, and expands $ORIGIN itself.
		if strings.Contains(entry, "/") && !filepath.IsAbs(entry) && !strings.HasPrefix(entry, "$") {
			entries[i] = filepath.Join(dir, entry)
		}
	}
	return WithEnv(env, matrix.Preload+"="+strings.Join(entries, ":"))
}

// preloadPastWrapper keeps the preloaded libraries out of a profiler, and passes them to the command that it runs.
func preloadPastWrapper(p Program, spec *launch.Spec) {
	if len(askedPreloads(p, spec.Env)) == 0 {
		return
	}
	list, _ := matrix.Variables(spec.Env).Lookup(matrix.Preload)
	spec.Env = WithEnv(spec.Env, matrix.Preload+"="+os.Getenv(matrix.Preload))
	// A shell sets the variable, since env would take a program with "=" in its path for another setting.
	script := "export " + matrix.Preload + `="$0"; exec "$@"`
	spec.Args = slices.Concat([]string{"/bin/sh", "-c", script, list}, spec.Args)
}

// A preloadCheck finds out whether a program got the libraries that it was to preload.
type preloadCheck struct {
	area    *workArea
	program Program
	// bin is $BIN, and executable is the installed program, which differs from $BIN under an emulator.
	bin, executable string
	// env is the command's environment, and entries lists the libraries that it asks for.
	env, entries []string
	// logged says that the loader was told to log what it loads.
	logged bool
}

// newPreloadCheck returns the check for the command that runs p. It may add variables to the command.
func newPreloadCheck(in *installer, p Program, spec *launch.Spec) (*preloadCheck, error) {
	c := &preloadCheck{
		area:       in.area,
		program:    p,
		bin:        in.bin,
		executable: in.executable(p),
		env:        spec.Env,
		entries:    askedPreloads(p, spec.Env),
	}
	// A script between optbench and the program may drop the variable, as `env -i` and sudo do.
	isIndirect := spec.Args[0] != in.bin || len(p.Emulator) > 0
	c.logged = len(c.entries) > 0 && isIndirect && elfinfo.HasGNULoader(p.Path)
	if !c.logged {
		return c, nil
	}
	logs := in.area.loaderLogs()
	spec.Env = WithEnv(spec.Env, "LD_DEBUG=files", "LD_DEBUG_OUTPUT="+filepath.Join(logs, "log"))
	return c, makeEmptyDir(logs)
}

// verify returns an error if a library was not preloaded. The program must have started.
func (c *preloadCheck) verify(ctx context.Context) error {
	if len(c.entries) == 0 && len(c.program.Variables) > 0 {
		// A script may set LD_PRELOAD from a variable. Only the loader's complaint shows that.
		return c.findComplaint()
	}
	for _, entry := range c.entries {
		if err := c.verifyEntry(ctx, entry); err != nil {
			return c.notLoaded(entry, err)
		}
	}
	return nil
}

func (c *preloadCheck) verifyEntry(ctx context.Context, entry string) error {
	if err := elfinfo.CheckDynamic(c.program.Path); err != nil {
		return err
	}
	if len(c.program.Emulator) == 0 {
		if err := elfinfo.CheckPreload(ctx, c.bin, entry, c.area.files.Dir, c.env); err != nil {
			return err
		}
	}
	if c.logged && !c.logsShow(entry) {
		return errors.New("the program ran without it; the command must pass its environment on to $BIN")
	}
	return nil
}

func (c *preloadCheck) notLoaded(entry string, why error) error {
	name := strings.Replace(entry, c.area.files.Dir+"/", "./", 1)
	return fmt.Errorf("%s: %s was not loaded: %w", matrix.Preload, name, why)
}

// logsShow reports whether the loader's logs show that a process of the program got a library.
func (c *preloadCheck) logsShow(entry string) bool {
	file := `file=` + regexp.QuoteMeta(entry) + ` \[0\];  `
	mapped := regexp.MustCompile(file + `needed by (.*) \[0\]\n.*` + file + `generating link map`)
	executable, _ := os.Stat(c.executable)
	logs, _ := os.ReadDir(c.area.loaderLogs())
	for _, log := range logs {
		text, _ := os.ReadFile(filepath.Join(c.area.loaderLogs(), log.Name()))
		for _, match := range mapped.FindAllSubmatch(text, -1) {
			// The loader names a program by its first argument, which may be a link to it.
			name := string(match[1])
			called, _ := os.Stat(c.area.files.path(name))
			if filepath.Base(name) == filepath.Base(c.executable) || os.SameFile(called, executable) {
				return true
			}
		}
	}
	return false
}

// findComplaint returns an error if the loader printed that it ignored a library.
func (c *preloadCheck) findComplaint() error {
	log := c.area.stderr()
	if c.area.w.Serve != nil {
		log = c.area.serverLog()
	}
	if entry, why, found := elfinfo.IgnoredPreload(tail(log)); found {
		return c.notLoaded(entry, errors.New(why))
	}
	return nil
}
