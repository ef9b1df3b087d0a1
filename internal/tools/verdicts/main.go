//go:build linux

// Verdicts judges the examples under examples/claims with the optbench on PATH,
// and writes docs/verdicts.md. `make claims` runs it.
//
// Leading numbers pick examples, and the page keeps what it says of the others.
// The remaining arguments go to `optbench claim`.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/optbench/optbench/results"
)

const (
	examplesDir = "examples/claims"
	pagePath    = "docs/verdicts.md"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	examples, err := findExamples(examplesDir)
	if err != nil {
		return err
	}
	chosen, options, err := choose(examples, args)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(pagePath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	entries := readPage(string(old), examples)
	for _, e := range chosen {
		log.Printf("\n== %d. %s", e.number, e.title)
		start := time.Now()
		stored, err := e.measure(options)
		if err != nil {
			return fmt.Errorf("%s: %w", e.matrix, err)
		}
		log.Printf("== %d took %.0f s", e.number, time.Since(start).Seconds())
		// Writing after each one keeps the work of an interrupted run.
		entries[e.number] = newEntry(e, stored, options)
		if err := renameio.WriteFile(pagePath, []byte(writePage(entries)), 0o666); err != nil {
			return err
		}
	}
	log.Print("wrote ", pagePath)
	return nil
}

// An example is a matrix in a folder named "NN-name". The comment that opens
// it holds its title, and then its setting in markdown.
type example struct {
	number                 int
	matrix, title, setting string
}

func findExamples(dir string) (examples []example, err error) {
	paths, _ := filepath.Glob(filepath.Join(dir, "[0-9][0-9]-*", "matrix.yaml"))
	if paths == nil {
		return nil, fmt.Errorf("%s has no examples; run this from the top of the repository", dir)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var comment strings.Builder
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "#") {
				break
			}
			fmt.Fprintln(&comment, strings.TrimSpace(line[1:]))
		}
		e := example{matrix: path}
		e.number, _ = strconv.Atoi(filepath.Base(filepath.Dir(path))[:2])
		if e.title, e.setting, _ = strings.Cut(strings.TrimSpace(comment.String()), "\n\n"); e.setting == "" {
			return nil, fmt.Errorf("%s must open with a comment: a title, an empty line and the setting", path)
		}
		examples = append(examples, e)
	}
	return examples, nil
}

// choose gives the examples that the leading numbers name, or all, and the other arguments.
func choose(examples []example, args []string) (chosen []example, options []string, err error) {
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "-"); args = args[1:] {
		number, _ := strconv.Atoi(args[0])
		i := slices.IndexFunc(examples, func(e example) bool { return e.number == number })
		if i < 0 {
			return nil, nil, fmt.Errorf("%q is not the number of a claim; try ARGS='2 7 --budget 30s'", args[0])
		}
		chosen = append(chosen, examples[i])
	}
	if chosen == nil {
		chosen = examples
	}
	return chosen, args, nil
}

// measure runs `optbench claim`, and gives the run that it stored. Any verdict is a success.
func (e example) measure(options []string) (*results.Run, error) {
	dir := filepath.Join(filepath.Dir(e.matrix), "optbench-results")
	before, _ := results.Latest(dir)
	cmd := exec.CommandContext(
		context.Background(),
		"optbench",
		slices.Concat([]string{"claim", e.matrix, "--results", dir}, options)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	ended := cmd.Run()
	path, _ := results.Latest(dir)
	if path == before {
		return nil, errors.Join(errors.New("no run was stored"), ended)
	}
	stored, _, err := results.Load(path)
	if err == nil && !stored.Finished {
		return nil, errors.Join(errors.New("the run did not finish"), ended)
	}
	return stored, err
}
