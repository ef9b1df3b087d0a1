//go:build linux

package golang

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/secret"
)

// A link is the linker call that made a program, in a form that can be run again without the project. It is cached as
// JSON.
type link struct {
	// Command is the linker's command without its output, its importcfg, and the archive of the package main.
	Command []string
	// Env holds the variables that the linker reads.
	Env []string
	// Main is the name of the archive of the package main, among the build's products.
	Main string
	// Packages names the archive of each import path, and Directives holds the other lines of the linker's importcfg.
	Packages   map[string]string
	Directives []string
	Time       time.Duration
}

// linkerVariable matches the variables that bear on a link.
var linkerVariable = regexp.MustCompile(
	`^(GO(ROOT|OS|ARCH|EXPERIMENT|FIPS140|_EXTLINK_ENABLED|` +
		`386|AMD64|ARM|ARM64|MIPS|MIPS64|PPC64|RISCV64)|CGO_ENABLED)=`,
)

// errNoLink marks a program that no recorded link made.
var errNoLink = errors.New("the build must run `go build`, `go install` or `go test -c` with the go on PATH, " +
	"and must not rewrite the program afterwards")

// findLink returns the record of the link that made a program. That is one of the folders that record-go-link left in
// records.
func findLink(records, program string) (string, error) {
	want, err := elfinfo.LoadedDigest(program)
	if err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(records)
	for _, entry := range entries {
		dir := filepath.Join(records, entry.Name())
		if got, err := elfinfo.LoadedDigest(filepath.Join(dir, "output")); err == nil && got == want {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s did not get the cell's flags: %w", filepath.Base(program), errNoLink)
}

// readWords reads a file in which each word ends with a zero byte.
func readWords(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}

// readLink reads the record in dir. It adds copies of the link's archives to products.
func readLink(dir string, products map[string]string) (link, error) {
	command, errCommand := readWords(filepath.Join(dir, "command"))
	env, errEnv := readWords(filepath.Join(dir, "env"))
	started, errStarted := os.Stat(filepath.Join(dir, "command"))
	done, errDone := os.Stat(filepath.Join(dir, "done"))
	if err := errors.Join(errCommand, errEnv, errStarted, errDone); err != nil {
		return link{}, err
	}
	last := len(command) - 1
	l := link{
		Env:      slices.DeleteFunc(env, func(setting string) bool { return !linkerVariable.MatchString(setting) }),
		Packages: map[string]string{},
		Time:     done.ModTime().Sub(started.ModTime()),
	}
	configFile, options := cutOption(command[:last], "-importcfg")
	_, options = cutOption(options, "-o")
	for _, word := range options {
		l.Command = append(l.Command, secret.Conceal(word))
	}
	// The archives are in Go's own cache, which it trims when it likes.
	keep := func(archive string) (name string, err error) {
		number := fmt.Sprint(len(products), ".a")
		name = relink.KeptName("go-" + number)
		products[name] = filepath.Join(dir, number)
		return name, workload.CopyFile(archive, products[name])
	}
	config, err := os.ReadFile(configFile)
	if err != nil {
		return link{}, err
	}
	for line := range strings.Lines(string(config)) {
		line = strings.TrimSuffix(line, "\n")
		entry, isPackage := strings.CutPrefix(line, "packagefile ")
		if !isPackage {
			l.Directives = append(l.Directives, secret.Conceal(line))
			continue
		}
		path, archive, _ := strings.Cut(entry, "=")
		if l.Packages[path], err = keep(archive); err != nil {
			return link{}, err
		}
	}
	l.Main, err = keep(command[last])
	return l, err
}

// cutOption takes the first use of an option, and the word after it, out of a command.
func cutOption(command []string, option string) (value string, rest []string) {
	i := slices.Index(command, option)
	if i < 0 || i+1 == len(command) {
		return "", command
	}
	return command[i+1], slices.Concat(command[:i], command[i+2:])
}

// A replay runs a link again.
type replay struct {
	link
	// kept returns the path of a product.
	kept func(name string) string
	run  driver.Runner
}

// linkWith links in an empty folder, with options that win over the link's own. It returns the program's path.
func (r replay) linkWith(ctx context.Context, dir string, options ...string) (string, error) {
	var config strings.Builder
	for path, name := range r.Packages {
		fmt.Fprintf(&config, "packagefile %s=%s\n", path, r.kept(name))
	}
	for _, line := range r.Directives {
		fmt.Fprintln(&config, secret.Reveal(line))
	}
	configFile, output := filepath.Join(dir, "importcfg"), filepath.Join(dir, "program")
	if err := os.WriteFile(configFile, []byte(config.String()), 0o666); err != nil {
		return "", err
	}
	command := append([]string{"env"}, r.Env...)
	for _, word := range r.Command {
		command = append(command, secret.Reveal(word))
	}
	command = slices.Concat(command, options, []string{"-importcfg", configFile, "-o", output, r.kept(r.Main)})
	if err := r.run(ctx, dir, command); err != nil {
		return "", withGoError(err)
	}
	return output, nil
}

// check makes sure that the link, run again as it was, makes the program.
func (r replay) check(ctx context.Context, dir, program string) error {
	again, err := r.linkWith(ctx, dir, withoutDWARF)
	if err != nil {
		return fmt.Errorf("its link cannot be run again: %w", err)
	}
	want, errWant := elfinfo.LoadedDigest(program)
	got, errGot := elfinfo.LoadedDigest(again)
	if err := errors.Join(errWant, errGot, os.Remove(again)); err != nil {
		return err
	}
	if got != want {
		return errors.New("its link makes another program when it is run again")
	}
	return nil
}

// withoutDWARF spares a link most of its time. No process loads the debug information.
const withoutDWARF = "-w"

// Link implements [driver.Linker].
//
// Go's linker cannot pad between functions, but it can shuffle them. No order is lost by that: the linker
// is never given a profile, and the alignment that PGO asks for moves with each function.
func (r replay) Link(ctx context.Context, layout relink.Layout, dir string) (string, error) {
	return r.linkWith(ctx, dir, withoutDWARF, shuffling(layout.Draw()))
}

// shuffling returns the linker's option that shuffles the functions, with a seed that is made from bits.
func shuffling(bits uint64) string {
	// The seed 0 means no shuffling, and the generator takes others modulo this prime.
	const modulus = 1<<31 - 1
	return fmt.Sprint("-randlayout=", 1+bits%(modulus-1))
}

// Pad returns the flags of a layout that must be rebuilt.
func Pad(_ context.Context, _ *driver.Cell, shift uint64) ([]string, error) {
	return []string{"-ldflags=" + shuffling(shift)}, nil
}
