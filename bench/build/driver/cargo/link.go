//go:build linux

package cargo

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver/project"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/wrapper"
	"github.com/optbench/optbench/matrix"
)

// A link is one call of the C compiler through which rustc links a program.
type link struct {
	cc.Linked
	time time.Duration
}

// linkerNames lists the names by which rustc might call that compiler.
func linkerNames() []string {
	return slices.Concat([]string{"cc", "gcc", "clang"}, toolchain.Versioned("gcc"), toolchain.Versioned("clang"))
}

// withLinkerByName leaves out the folder of a linker that PATH leads to anyway, so that rustc calls its stand-in.
func withLinkerByName(args []string) []string {
	linker, isNamed := strings.CutPrefix(lastOf(args, "-Clinker"), "-Clinker=")
	if !isNamed {
		return args
	}
	name := filepath.Base(linker)
	path, _ := exec.LookPath(name)
	if !driver.IsSameFile(path, linker) {
		return args
	}
	return append(slices.Clip(args), "-Clinker="+name)
}

// link answers a call of a C compiler. If that links a Rust program, it keeps what is needed to repeat the link.
func (s *standIn) link(ctx context.Context, call *wrapper.Call) {
	path, err := exec.LookPath(call.Tool)
	if err != nil {
		const commandNotFound = 127
		call.Exit(commandNotFound, "error: "+call.Tool+" is not installed\n")
		return
	}
	args := append([]string{path}, call.Args...)
	output := driver.Within(call.Dir, unit{args: call.Args}.value("-o"))
	s.mu.Lock()
	made := s.crates[output]
	s.mu.Unlock()
	if made == nil || made.servesBuild() {
		call.Exec(args)
		return
	}
	compiler, err := toolchain.Find(ctx, &matrix.Compiler{Name: call.Tool, CC: path})
	if err != nil {
		call.Exec(args)
		return
	}
	var l link
	how := cc.Linking{Dir: call.Dir, Output: output, Args: append(args, cc.TraceFlag), Keeper: s.keeper}
	how.Plan = func(args []string) string { return call.Run(project.LogFile(s.cell), args).Log }
	how.Run = func(env, args []string) (string, error) {
		outcome := call.Run(project.LogFile(s.cell), slices.Concat([]string{s.env}, env, args))
		l.time = outcome.Time
		if !outcome.OK {
			return outcome.Log, project.ErrToolFailed
		}
		return outcome.Log, nil
	}
	linking := &driver.Cell{Folder: s.cell.Folder, FlagSet: s.cell.FlagSet, Toolchain: compiler}
	l.Linked, err = cc.New(linking).Link(ctx, how)
	if err == nil {
		s.mu.Lock()
		made.link = &l
		s.mu.Unlock()
	}
	project.Finish(call, cc.DropTrace(l.Trace), err)
}
