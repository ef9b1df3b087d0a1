//go:build linux

package step

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/memo"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/secret"
)

// No tracer can see which environment variables a program reads. But a variable's name must appear in the program's
// file, or in a file that the program reads, either whole or in parts. So those files are searched for the names.

var (
	// bookkeeping matches the variables that shells, terminals and make set for themselves.
	bookkeeping = regexp.MustCompile(
		`^(_|OLDPWD|PWD|SHLVL|TERM|COLUMNS|LINES|HOSTNAME|MAKELEVEL|MFLAGS|MAKEFLAGS|TMPDIR|OPTBENCH_\w+)$`)
	// incidental variables differ from job to job, and their names occur in linkers and
	// shells for other reasons. They count only if a text file names them.
	incidental = regexp.MustCompile(`^(BUILD_(ID|NUMBER)|INVOCATION_ID|SSH2?_\w+|DISPLAY|\w{1,2})$`)
)

// A vocabulary is what to look for in files, given the names of some variables.
type vocabulary struct {
	// words holds the names and their parts, which count as whole words of a text file.
	words map[string]bool
	// names holds the names that count anywhere in a binary file.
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

// compositions returns every way to split a name at an underscore.
func compositions(name string) (ways []composition) {
	for i := 1; i < len(name)-1; i++ {
		if name[i] == '_' {
			ways = append(ways, composition{name[:i], "$" + name[i:]}, composition{name[i+1:], name[:i+1] + "$"})
		}
	}
	return ways
}

// shortestNameInBinary is the length below which a name would occur in any binary file by chance.
const shortestNameInBinary = 3

func newVocabulary(names []string) vocabulary {
	v := vocabulary{words: map[string]bool{}, id: cache.NewKey(names...), opens: new([1 << 16]bool)}
	for _, name := range names {
		v.words[name] = true
		for _, way := range compositions(name) {
			v.words[way.value] = true
			v.words[way.rest] = true
		}
		if !incidental.MatchString(name) && len(name) >= shortestNameInBinary {
			v.names = append(v.names, name)
			v.opens[pairOf(name[0], name[1])] = true
		}
	}
	return v
}

// variablesNamed returns each NAME=value of in.Env whose name appears in in.Words, in text or in one of the files.
func variablesNamed(f *Folder, in Inputs, text string, files []string) (settings []string) {
	values := map[string]string{}
	var names []string
	for _, setting := range slices.Sorted(slices.Values(in.Env)) {
		name, _, _ := strings.Cut(setting, "=")
		if !bookkeeping.MatchString(name) {
			names = append(names, name)
			values[name] = setting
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
		note(v.inFileCached(f.Pool, f.Path(file)))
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
	// worthKeeping is the size of file from which the result of a search is kept between runs.
	worthKeeping = 1 << 20
	// largestText is the size above which a file that is not a program is taken for data, and not searched.
	largestText = 16 << 20
)

// largeSearches holds the words that were found in large files, for every store that this process opens.
var largeSearches memo.Map[cache.Key, []string]

// inFileCached returns the words of the vocabulary that a file holds. It searches each content only once.
func (v vocabulary) inFileCached(pool *Pool, path string) []string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if info.Size() > largestText && !elfinfo.IsELF(path) {
		return nil
	}
	store := pool.Store
	digest, _ := store.Digest(path)
	words, _ := pool.words.Get(digest+v.id, func() ([]string, error) {
		if info.Size() < worthKeeping {
			return v.inFile(path), nil
		}
		key := cache.NewKey("variables", keyVersion, string(digest), string(v.id))
		if entry, ok := cache.Get[[]string](store, key); ok {
			return entry.Facts, nil
		}
		words, _ := largeSearches.Get(key, func() ([]string, error) { return v.inFile(path), nil })
		// If the result cannot be stored, the next run searches again.
		entry, err := cache.Put(store, key, words, nil)
		return entry.Facts, err
	})
	return words
}

// isBinary reports whether a file has a zero byte near its start.
func isBinary(content []byte) bool {
	const examined = 4096
	return bytes.IndexByte(content[:min(len(content), examined)], 0) >= 0
}

// possibleName matches a word that could be a variable's name, or a part of one with the punctuation beside it.
var possibleName = regexp.MustCompile(`([})"']_\w*|[A-Za-z_]\w*)[$"'{%]?`)

// Vocabulary returns one text that names the same variables as the files do. It stands in for files that are
// deleted after the step.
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

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

func startsExpansion(b byte) bool { return strings.IndexByte(`$"'{%`, b) >= 0 }

func endsExpansion(b byte) bool { return strings.IndexByte(`})"'`, b) >= 0 }

// inText looks for whole words, and for the ends of names beside an expansion.
func (v vocabulary) inText(text []byte) (found []string) {
	note := func(word string) {
		if !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isWordByte(text[end]) {
			end++
		}
		word := text[start:end]
		switch {
		case len(word) == 0:
			continue
		case v.words[string(word)]:
			note(string(word))
		case word[0] == '_' && start > 0 && endsExpansion(text[start-1]):
			if rest := "$" + string(word); v.words[rest] {
				note(rest)
			}
		case word[len(word)-1] == '_' && end < len(text) && startsExpansion(text[end]):
			if rest := string(word) + "$"; v.words[rest] {
				note(rest)
			}
		}
		start = end
	}
	return found
}

// inBinary looks for names within words too, since linkers share the ends of
// strings, and Go and Rust put no separator between strings.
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
