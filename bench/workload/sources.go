//go:build linux

package workload

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// byProducts end the names of the reports and logs that people leave beside a matrix.
var byProducts = []string{
	".bench",
	".csv",
	".err",
	".html",
	".json",
	".log",
	".md",
	".out",
	".pid",
	".stderr",
	".stdout",
	".svg",
	".txt",
	".xml",
}

// scripts end the names of files that may name a workload's inputs.
var scripts = []string{".bash", ".js", ".lua", ".pl", ".py", ".rb", ".sh", ".sql", ".tcl"}

var (
	pathLiteral = regexp.MustCompile(`"[^"\s]+"`)
	fileName    = regexp.MustCompile(`[^\s/"'=<>|;&(),:]+`)
)

// SourceDigest covers the files of workloads that share a folder, wherever that
// lies. It tells whether two runs measured the same thing, so unlike a cache
// key it must overlook what the first of them left behind: hidden files, and
// reports and logs, unless the workloads mention them.
func SourceDigest(store *cache.Store, workloads []*matrix.Workload, omit []string) (cache.Key, error) {
	if files := workloads[0].Files; files != nil {
		return digestEmbedded(files)
	}
	t := &Tree{Dir: workloads[0].Dir}
	var err error
	if t.entries, err = list(t.Dir, omit, nil); err != nil {
		return "", err
	}
	names, mentioned, isProject := map[string]bool{}, map[string]bool{}, false
	for _, w := range workloads {
		for _, name := range fileName.FindAllString(mentions(t, w), -1) {
			mentioned[name] = true
		}
		// These may lie outside the folder.
		for _, source := range w.Sources {
			names[source] = true
		}
		isProject = isProject || !w.Build.IsZero()
	}
	var sampled []string
	for _, e := range t.entries {
		parts, ext := strings.Split(e.path, "/"), strings.ToLower(filepath.Ext(e.path))
		switch {
		case e.mode.IsDir():
		case slices.ContainsFunc(parts[:len(parts)-1], func(folder string) bool { return strings.HasPrefix(folder, "optbench-") }):
		case slices.ContainsFunc(parts, func(part string) bool { return mentioned[part] }):
			names[e.path] = true
		case strings.Contains("/"+e.path, "/."), ext == "" && !isProject:
		case slices.Contains(byProducts, ext) && filepath.Base(e.path) != "CMakeLists.txt":
		case e.size >= hugeFile:
			sampled = append(sampled, e.path, sample(t.Path(e.path), e.size))
		default:
			names[e.path] = true
		}
	}
	parts := sampled
	for _, name := range slices.Sorted(maps.Keys(names)) {
		// One that cannot be read must not hide a change in the rest.
		if digest, err := store.Digest(t.Path(name)); err == nil {
			parts = append(parts, name, string(digest))
		}
	}
	return cache.NewKey(parts...), nil
}

// sample stands for a huge file that no workload mentions: its size, and pieces from all over it.
func sample(path string, size int64) string {
	const pieces, length = 256, 4096
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	text := make([]byte, pieces*length)
	for i := range int64(pieces) {
		// A piece that cannot be read stays blank.
		_, _ = f.ReadAt(text[i*length:][:length], (size-length)*i/(pieces-1))
	}
	return string(cache.NewKey(strconv.FormatInt(size, 10), string(text)))
}

// mentions gives the text in which a workload may name its files: its commands,
// the scripts that those name, and the one-word strings of its sources.
func mentions(t *Tree, w *matrix.Workload) string {
	words := slices.Concat(w.Env, w.Variables, []string{w.Stdin, w.Binary})
	commands := slices.Concat(
		w.Setup,
		w.Prepare,
		w.Train,
		[]cmdline.Command{w.Build, w.Output.Check, cmp.Or(w.Serve, new(matrix.Server)).Start},
	)
	for _, row := range w.Rows {
		commands = append(commands, row.Command)
	}
	for _, command := range commands {
		words = append(words, command.String())
	}
	named := fileName.FindAllString(strings.Join(words, " "), -1)
	for _, e := range t.entries {
		if e.mode.IsRegular() && slices.Contains(scripts, filepath.Ext(e.path)) &&
			slices.Contains(named, filepath.Base(e.path)) {
			text, _ := os.ReadFile(t.Path(e.path))
			words = append(words, string(text))
		}
	}
	for _, source := range w.Sources {
		// One that cannot be read fails its build.
		text, _ := os.ReadFile(t.Path(source))
		for _, literal := range pathLiteral.FindAll(text, -1) {
			words = append(words, string(literal))
		}
	}
	return strings.Join(words, " ")
}

func digestEmbedded(files fs.FS) (cache.Key, error) {
	var parts []string
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, name)
		parts = append(parts, name, string(text))
		return err
	})
	return cache.NewKey(parts...), err
}
