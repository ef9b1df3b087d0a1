//go:build linux

package step

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/secret"
)

// No tracer sees which variables a program reads. But their names are in its
// file, or in a file that it reads, or are put together from parts that are.

var (
	// bookkeeping is what shells, terminals and make set for themselves.
	bookkeeping = regexp.MustCompile(
		`^(_|OLDPWD|PWD|SHLVL|TERM|COLUMNS|LINES|HOSTNAME|MAKELEVEL|MFLAGS|MAKEFLAGS|TMPDIR|OPTBENCH_\w+)$`)
	// incidental variables differ from job to job, and their names occur in linkers and
	// shells for other reasons. They count only if a text names them.
	incidental = regexp.MustCompile(`^(BUILD_(ID|NUMBER)|INVOCATION_ID|SSH2?_\w+|DISPLAY|\w{1,2})$`)
)

// A vocabulary is what to look for in files, given the names of some variables.
type vocabulary struct {
	// words holds what counts in a text, and names what counts anywhere in a binary file.
	words map[string]bool
	names []string
	id    cache.Key
	// opens says of each pair of bytes whether one of the names starts with it.
	opens *[1 << 16]bool
}

func pairOf(first, second byte) uint16 { return uint16(first)<<8 | uint16(second) }

// A composition is a way to put a name together, as in ${package}_CFLAGS or FLAGS_$(arch).
type composition struct {
	// value is what the expansion would give, and rest is the other part, with a $ on the expansion's side.
	value, rest string
}

// builtInRests are the endings that CMake adds to the names of packages.
var builtInRests = []string{"$_ROOT", "$_DIR"}

func compositions(name string) (ways []composition) {
	for i := 1; i < len(name)-1; i++ {
		if name[i] == '_' {
			ways = append(ways, composition{name[:i], "$" + name[i:]}, composition{name[i+1:], name[:i+1] + "$"})
		}
	}
	return ways
}

func newVocabulary(names []string) vocabulary {
	v := vocabulary{words: map[string]bool{}, id: cache.NewKey(names...), opens: new([1 << 16]bool)}
	for _, name := range names {
		v.words[name] = true
		for _, way := range compositions(name) {
			v.words[way.value], v.words[way.rest] = true, true
		}
		if !incidental.MatchString(name) && len(name) >= 3 {
			v.names = append(v.names, name)
			v.opens[pairOf(name[0], name[1])] = true
		}
	}
	return v
}

// variablesNamed gives the settings of a step's environment that its words, a text, or some files name.
func (f *Folder) variablesNamed(in Inputs, text string, files []string) (settings []string) {
	values := map[string]string{}
	var names []string
	for _, setting := range slices.Sorted(slices.Values(in.Env)) {
		if name, _, _ := strings.Cut(setting, "="); !bookkeeping.MatchString(name) {
			names, values[name] = append(names, name), setting
		}
	}
	v, _ := f.Pool.vocabularies.Get(strings.Join(names, "="), func() (vocabulary, error) {
		return newVocabulary(names), nil
	})
	found := map[string]bool{}
	note := func(words []string) {
		for _, word := range words {
			found[word] = true
		}
	}
	note(builtInRests)
	note(v.inText([]byte(strings.Join(in.Words, "\n"))))
	note(v.inText([]byte(text)))
	for _, file := range files {
		note(f.wordsIn(f.Path(file), v))
	}
	composed := func(way composition) bool { return found[way.value] && found[way.rest] }
	for _, name := range names {
		if found[name] || slices.ContainsFunc(compositions(name), composed) {
			settings = append(settings, values[name])
		}
	}
	return settings
}

const (
	// What was found in a file of this size is worth keeping between runs.
	worthKeeping = 1 << 20
	// A larger file that is no program is data, and names nothing.
	largestText = 16 << 20
)

// wordsIn gives what a file has of a vocabulary.
func (f *Folder) wordsIn(path string, v vocabulary) []string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestText && !elfinfo.IsELF(path) {
		return nil
	}
	store := f.Pool.Store
	digest, _ := store.Digest(path)
	words, _ := f.Pool.words.Get(digest+v.id, func() ([]string, error) {
		if info.Size() < worthKeeping {
			return v.inFile(path), nil
		}
		key := cache.NewKey("variables", keyVersion, string(digest), string(v.id))
		if entry, ok := cache.Get[[]string](store, key); ok {
			return entry.Facts, nil
		}
		// If it cannot be stored, it is only looked for again.
		entry, err := cache.Put(store, key, v.inFile(path), nil)
		return entry.Facts, err
	})
	return words
}

func isBinary(content []byte) bool { return bytes.IndexByte(content[:min(len(content), 4096)], 0) >= 0 }

// possibleName matches a word that could be a variable's name or a part of one, with what would make it a part.
var possibleName = regexp.MustCompile(`([})"']_\w*|[A-Za-z_]\w*)[$"'{%]?`)

// Vocabulary gives one text that names the same variables as some files do, for when they are gone.
func Vocabulary(files []string) string {
	words := map[string]bool{}
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Size() > largestText {
			continue
		}
		if content, _ := os.ReadFile(file); !isBinary(content) {
			for _, word := range possibleName.FindAllString(secret.Hide(string(content)), -1) {
				words[word] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(words)), " ")
}

func (v vocabulary) inFile(path string) []string {
	content, _ := os.ReadFile(path)
	if isBinary(content) {
		return v.inBinary(content)
	}
	return v.inText(content)
}

// inText looks for whole words, and for the ends of names beside an expansion.
func (v vocabulary) inText(text []byte) (found []string) {
	note := func(word string) {
		if !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	isWord := func(b byte) bool { return b == '_' || b-'0' < 10 || b|0x20-'a' < 26 }
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isWord(text[end]) {
			end++
		}
		word := text[start:end]
		switch {
		case len(word) == 0:
			continue
		case v.words[string(word)]:
			note(string(word))
		case word[0] == '_' && start > 0 && bytes.IndexByte([]byte(`})"'`), text[start-1]) >= 0:
			if rest := "$" + string(word); v.words[rest] {
				note(rest)
			}
		case word[len(word)-1] == '_' && end < len(text) && bytes.IndexByte([]byte(`$"'{%`), text[end]) >= 0:
			if rest := string(word) + "$"; v.words[rest] {
				note(rest)
			}
		}
		start = end
	}
	return found
}

// inBinary looks for names within words too, since linkers share the ends of
// strings, and Go and Rust put nothing between theirs.
func (v vocabulary) inBinary(content []byte) (found []string) {
	for i := range max(0, len(content)-1) {
		// Most positions can be passed over by their first two bytes.
		if !v.opens[pairOf(content[i], content[i+1])] {
			continue
		}
		for _, name := range v.names {
			if name[0] == content[i] && bytes.HasPrefix(content[i:], []byte(name)) && !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
	}
	return found
}
