package workload

import (
	"bytes"
	"context"
	"maps"
	"os"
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
func Inputs(ctx context.Context, store *cache.Store, t *Tree, w *matrix.Workload, p Program, commands []cmdline.Command) (cache.Key, error) {
	env, err := Environment(w, "BIN=program", "BUILD=.", "PWD=.")
	if err != nil {
		return "", err
	}
	parts := slices.Concat(w.Env, p.Emulator, []string{w.Stdin})
	files := append(elfinfo.Libraries(ctx, p.Path, t.Dir, env), p.Path, w.Stdin)
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		parts, files = append(parts, name, p.Files[name].Link), append(files, p.Files[name].Path)
	}
	for _, setting := range env[len(env)-min(len(env), len(w.Env)):] {
		parts, files = append(parts, setting), append(files, setting)
	}
	for _, list := range [][]cmdline.Command{w.Setup, w.Prepare, commands} {
		parts = append(parts, "")
		for _, command := range list {
			call, err := command.Expand(t.Dir, env, nil)
			if err != nil {
				return "", err
			}
			parts = append(parts, command.String(), t.Portable(strings.Join(call.Words, "\x00")))
			files = append(files, call.Words...)
		}
	}
	// Text that could read a variable: the program, and any script that is named.
	var readers [][]byte
	for _, word := range files {
		// A file may follow an option, as in --input=FILE.
		_, value, _ := strings.Cut(word, "=")
		for _, name := range []string{word, value} {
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
		if name != "_" && slices.ContainsFunc(readers, func(text []byte) bool { return bytes.Contains(text, []byte(name)) }) {
			parts = append(parts, setting)
		}
	}
	return cache.NewKey(parts...), nil
}

func isScript(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (strings.HasSuffix(path, ".sh") || elfinfo.HasPrefix(path, "#!"))
}
