//go:build linux

package workload

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// Inputs digests what could change how p behaves under commands, apart from
// the tree's own files: the program and its libraries, the commands and hooks,
// the files that they name, and the variables that anything mentions.
func Inputs(
	ctx context.Context,
	store *cache.Store,
	t *Tree,
	w *matrix.Workload,
	p Program,
	commands []cmdline.Command,
) (cache.Key, error) {
	env, err := Environment(w, "BIN=program", "BUILD=.", "PWD=.", "PORT=0")
	if err != nil {
		return "", err
	}
	parts := slices.Concat(w.Env, p.Emulator, []string{w.Stdin})
	files := append(
		elfinfo.LibrariesAt(ctx, p.Path, filepath.Dir(t.Path(cmp.Or(p.Name, "program"))), t.Dir, env),
		p.Path,
		w.Stdin,
	)
	// Text that could read a variable: the commands, the program, and any script that is named.
	var readers [][]byte
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		parts, files = append(parts, name, p.Files[name].Link), append(files, p.Files[name].Path)
	}
	for _, setting := range env[len(env)-min(len(env), len(w.Env)):] {
		parts, files = append(parts, setting), append(files, setting)
	}
	lists := [][]cmdline.Command{w.Setup, w.Prepare, commands}
	if w.Serve != nil {
		lists = append(
			lists,
			slices.DeleteFunc([]cmdline.Command{w.Serve.Start, w.Serve.Ready, w.Serve.Stop}, cmdline.Command.IsZero),
		)
		parts = append(parts, w.Serve.Signal.String())
	}
	for _, list := range lists {
		parts = append(parts, "")
		for _, command := range list {
			call, err := command.Expand(t.Dir, env)
			if err != nil {
				return "", err
			}
			parts = append(parts, command.String(), t.Portable(strings.Join(call.Words, "\x00")))
			files, readers = append(files, call.Words...), append(readers, []byte(command.String()))
		}
	}
	for _, word := range files {
		for _, name := range possibleFiles(word) {
			digest, err := t.digestOutside(store, t.Path(name))
			if err != nil {
				return "", err
			}
			parts = append(parts, string(digest))
		}
		if word == p.Path || isScript(t.Path(word)) {
			text, _ := os.ReadFile(t.Path(word))
			readers = append(readers, text)
		}
	}
	for _, setting := range slices.Sorted(slices.Values(env)) {
		name, _, _ := strings.Cut(setting, "=")
		if name != "_" &&
			slices.ContainsFunc(readers, func(text []byte) bool { return bytes.Contains(text, []byte(name)) }) {
			parts = append(parts, setting)
		}
	}
	return cache.NewKey(parts...), nil
}

var (
	separators  = regexp.MustCompile(`[\s=,:;|&<>()'"]+`)
	shortOption = regexp.MustCompile(`^(-\w|@)`)
)

// possibleFiles gives the paths that a word may hold: it may be an option with
// a value, a list, or a whole script.
func possibleFiles(word string) []string {
	names := []string{word}
	for _, piece := range separators.Split(word, -1) {
		names = append(names, piece, shortOption.ReplaceAllString(piece, ""))
	}
	return slices.Compact(names)
}

func isScript(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (strings.HasSuffix(path, ".sh") || elfinfo.HasPrefix(path, "#!"))
}
