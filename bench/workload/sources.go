//go:build linux

package workload

import (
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

// byProducts holds the extensions of the reports and logs that people leave beside a matrix.
var byProducts = []string{
	".bench", ".csv", ".err", ".html", ".json", ".log", ".md", ".out", ".pid", ".stderr", ".stdout", ".svg", ".txt",
	".xml",
}

// scripts holds the extensions of the scripts that may name a workload's inputs.
var scripts = []string{".bash", ".js", ".lua", ".pl", ".py", ".rb", ".sh", ".sql", ".tcl"}

var (
	pathLiteral = regexp.MustCompile(`"[^"\s]+"`)
	fileName    = regexp.MustCompile(`[^\s/"'=<>|;&(),:]+`)
)

// SourceDigest returns a digest of the files of workloads that share a folder, wherever that folder lies.
// It tells whether two runs measured the same thing. Unlike a cache key, it must therefore ignore what the
// first run left behind: hidden files, reports and logs, unless the workloads mention them.
func SourceDigest(store *cache.Store, workloads []*matrix.Workload, omit []string) (cache.Key, error) {
	if files := workloads[0].Files; files != nil {
		return digestEmbedded(files)
	}
	entries, err := list(workloads[0].Dir, omit, nil)
	if err != nil {
		return "", err
	}
	t := &Tree{Dir: workloads[0].Dir, entries: entries}
	// hashed holds the files whose whole content counts.
	hashed := map[string]bool{}
	mentioned := map[string]bool{}
	isProject := false
	for _, w := range workloads {
		for _, name := range fileName.FindAllString(mentions(t, w), -1) {
			mentioned[name] = true
		}
		// Sources may lie outside the folder.
		for _, source := range w.Sources {
			hashed[source] = true
		}
		isProject = isProject || !w.Build.IsZero()
	}
	var parts []string
	for _, e := range entries {
		if e.mode.IsDir() || isInCacheFolder(e.path) {
			continue
		}
		switch {
		case slices.ContainsFunc(strings.Split(e.path, "/"), func(element string) bool { return mentioned[element] }):
			hashed[e.path] = true
		case isLeftBehind(e.path, isProject):
			continue
		case e.size >= hugeFile:
			parts = append(parts, e.path, digestSample(t.Path(e.path), e.size))
		default:
			hashed[e.path] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(hashed)) {
		// A file that cannot be read is skipped, so that it does not hide a change in the others.
		if digest, err := store.Digest(t.Path(name)); err == nil {
			parts = append(parts, name, string(digest))
		}
	}
	return cache.NewKey(parts...), nil
}

// isInCacheFolder reports whether a relative path passes through a folder that is named as a cache's folders are.
func isInCacheFolder(path string) bool { return strings.Contains("/"+filepath.Dir(path), "/optbench-") }

// isLeftBehind reports whether a file looks like something that a run or a person left in the folder.
func isLeftBehind(path string, isProject bool) bool {
	isHidden := strings.Contains("/"+path, "/.")
	ext := strings.ToLower(filepath.Ext(path))
	// A project needs files such as Makefile. Elsewhere, a file without an extension is probably a built program.
	isProgram := ext == "" && !isProject
	isReport := slices.Contains(byProducts, ext) && filepath.Base(path) != "CMakeLists.txt"
	return isHidden || isProgram || isReport
}

// digestSample returns a digest of a huge file's size and of evenly spaced pieces of its content.
func digestSample(path string, size int64) string {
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

// mentions returns the text in which a workload may name its files: its commands,
// the scripts that those commands name, and the one-word strings of its sources.
func mentions(t *Tree, w *matrix.Workload) string {
	words := slices.Concat(w.Env, w.Variables, []string{w.Stdin, w.Binary})
	commands := slices.Concat(w.Setup, w.Prepare, w.Train, []cmdline.Command{w.Build, w.Output.Check})
	if w.Serve != nil {
		commands = append(commands, w.Serve.Start)
	}
	for _, row := range w.Rows {
		commands = append(commands, row.Command)
	}
	for _, command := range commands {
		words = append(words, command.String())
	}
	named := fileName.FindAllString(strings.Join(words, " "), -1)
	for _, e := range t.entries {
		isScript := e.mode.IsRegular() && slices.Contains(scripts, filepath.Ext(e.path))
		if isScript && slices.Contains(named, filepath.Base(e.path)) {
			text, _ := os.ReadFile(t.Path(e.path))
			words = append(words, string(text))
		}
	}
	for _, source := range w.Sources {
		// A source that cannot be read is reported by its build.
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
