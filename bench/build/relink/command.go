package relink

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
)

var (
	// needless matches the options for a compiler's plugin or for collect2, and the options that only write reports.
	needless = regexp.MustCompile(`^(-flto.*|-fno-lto|-fuse-ld=.*|--?(plugin.*|lto-.*|thinlto-.*|mllvm.*|` +
		`trace|t|cref|Map=.*|print-.*|dependency-file=.*|reproduce=.*|save-temps.*))$`)
	// needlessPair matches the needless options that take the next word as their value, and -o.
	needlessPair = regexp.MustCompile(`^--?(o|plugin|plugin-opt|mllvm|Map|dependency-file)$`)
	// recorded matches the options whose value is copied into the output, and is not a file to read.
	recorded = regexp.MustCompile(`^--?(rpath|R|soname|h|dynamic-linker)(=|$)`)
	// ordering matches the options that choose an order of sections.
	ordering = regexp.MustCompile(`^(-T.*|--?(script|(symbol|section|call-graph)-ordering-file)(=.*)?)$`)
	// goldOrder matches the options that replace gold's default order.
	goldOrder = regexp.MustCompile(`^--?(section-ordering-file|no-text-reorder)`)
	// stripping matches the options that leave symbols out of the output.
	stripping = regexp.MustCompile(`^(-s|-x|--?strip-all|--?discard-all)$`)
	folding   = regexp.MustCompile(`^--?icf(=all|=safe)?$`)
)

// replayable returns a linker's command without response files and needless options.
func replayable(dir string, command []string) (words []string) {
	var expanded []string
	for _, word := range command {
		if name, ok := strings.CutPrefix(word, "@"); ok {
			if text, err := os.ReadFile(absolute(dir, name)); err == nil {
				expanded = append(expanded, cmdline.ResponseWords(string(text))...)
				continue
			}
		}
		expanded = append(expanded, word)
	}
	for i := 0; i < len(expanded); i++ {
		switch word := expanded[i]; {
		case needlessPair.MatchString(word):
			i++
		case !needless.MatchString(word):
			words = append(words, word)
		}
	}
	return words
}

// filesNamed lists each path that the arguments might name, such as scripts and order files.
func filesNamed(dir string, args []string) (paths []string) {
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		paths = append(paths, absolute(dir, strings.TrimPrefix(arg, "-T")), absolute(dir, value))
	}
	return paths
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// A mirror is a folder that stands in for a record's Root, and holds its kept files.
type mirror struct {
	root, dir string
}

// newMirror fills dir with links to the record's files, which kept finds by name.
func newMirror(r Record, kept func(name string) string, dir string) (mirror, error) {
	m := mirror{root: r.Root, dir: dir}
	for path, name := range r.Files {
		if err := os.MkdirAll(filepath.Dir(m.translate(path)), 0o777); err != nil {
			return m, err
		}
		if err := os.Symlink(kept(name), m.translate(path)); err != nil {
			return m, err
		}
	}
	return m, os.MkdirAll(m.translate(r.Dir), 0o777)
}

// translate puts the mirror in place of Root in an argument or a path.
func (m mirror) translate(text string) string {
	return strings.TrimSuffix(strings.ReplaceAll(text+"/", m.root+"/", m.dir+"/"), "/")
}

// arguments returns the record's arguments as they read in the mirror.
func (m mirror) arguments(r Record) (args []string) {
	for i, word := range r.Command[1:] {
		before := r.Command[i]
		isValue := recorded.MatchString(before) && !strings.Contains(before, "=")
		if !isValue && !recorded.MatchString(word) {
			word = m.translate(word)
		}
		args = append(args, word)
	}
	// The real link followed run-time paths to the libraries that its libraries need. Those paths are not mirrored.
	var folders []string
	for path := range r.Files {
		if strings.Contains(filepath.Base(path), ".so") {
			folders = append(folders, "-rpath-link="+m.translate(filepath.Dir(path)))
		}
	}
	slices.Sort(folders)
	return append(args, slices.Compact(folders)...)
}

// joinLibraryOptions makes one word of each -l or -L and its value.
func joinLibraryOptions(args []string) (joined []string) {
	for i := 0; i < len(args); i++ {
		word := args[i]
		if (word == "-l" || word == "-L") && i+1 < len(args) {
			i++
			word += args[i]
		}
		joined = append(joined, word)
	}
	return joined
}

// A librarySearch follows a command's options, to find libraries as the linker does.
type librarySearch struct {
	folders []string
	// static says that only archives are searched for. saved holds its value at each --push-state.
	static bool
	saved  []bool
}

func newLibrarySearch(dir string, args []string) *librarySearch {
	s := new(librarySearch)
	for _, arg := range args {
		if folder, ok := strings.CutPrefix(arg, "-L"); ok {
			s.folders = append(s.folders, absolute(dir, folder))
		}
	}
	return s
}

// follow takes note of the next option.
func (s *librarySearch) follow(option string) {
	switch strings.TrimLeft(option, "-") {
	case "Bstatic", "static", "dn", "non_shared":
		s.static = true
	case "Bdynamic", "dy", "call_shared":
		s.static = false
	case "push-state":
		s.saved = append(s.saved, s.static)
	case "pop-state":
		if last := len(s.saved) - 1; last >= 0 {
			s.static = s.saved[last]
			s.saved = s.saved[:last]
		}
	}
}

// find returns the file of -lNAME, or "" if it is in none of the folders.
func (s *librarySearch) find(name string) string {
	files := []string{"lib" + name + ".so", "lib" + name + ".a"}
	if file, exact := strings.CutPrefix(name, ":"); exact {
		files = []string{file}
	} else if s.static {
		files = files[1:]
	}
	for _, folder := range s.folders {
		for _, file := range files {
			if path := filepath.Join(folder, file); isFile(path) {
				return path
			}
		}
	}
	return ""
}
