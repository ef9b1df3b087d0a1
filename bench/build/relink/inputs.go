package relink

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/fspath"
)

// An argument is a word of the linker's command, or an input that can be padded.
type argument struct {
	word string
	// library says that the word may bring in code from the system's archives.
	library bool
	input   *input
}

// An input is an object, or an archive of the build's own.
type input struct {
	// name is the file's base name, which linker scripts and options may refer to.
	name    string
	archive bool
	// members holds the native objects, as the real link saw them, until they are marked.
	members []member
	// hadIR says that link-time optimisation read some of it.
	hadIR bool

	// These are set by mark, and have an element for each member.
	objects []*object
	symbols [][]string
}

// readArguments parses a record's command and reads the inputs that it names.
func readArguments(r Record, m mirror) (args []argument, err error) {
	dir := m.translate(r.Dir)
	words := joinLibraryOptions(m.arguments(r))
	search := newLibrarySearch(dir, words)
	for _, word := range words {
		a := argument{word: word}
		var path string
		if name, ok := strings.CutPrefix(word, "-l"); ok {
			path = search.find(name)
			a.library = true
		} else if strings.HasPrefix(word, "-") {
			search.follow(word)
		} else {
			path = absolute(dir, word)
			a.library = isArchive(path)
		}
		if a.input, err = readInput(path, m, len(r.Generated) > 0); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		args = append(args, a)
	}
	return args, nil
}

// readInput reads an object, or an archive that the build made. It returns nil for any other file. If the link used
// link-time optimisation, it leaves out the members that hold IR.
func readInput(path string, m mirror, optimised bool) (*input, error) {
	in := &input{name: filepath.Base(path), archive: fspath.Holds(m.dir, path) && isArchive(path)}
	var members []member
	var err error
	switch {
	case in.archive:
		members, err = readArchive(path, m)
	case isObject(path), elfinfo.IsBitcode(path):
		members = []member{{name: in.name}}
		members[0].data, err = os.ReadFile(path)
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		bitcode := bytes.HasPrefix(m.data, []byte(elfinfo.BitcodeMagic))
		switch {
		case bitcode && !optimised:
			return nil, errors.New("it holds LLVM bitcode, and the link left no object that was generated from it")
		case bitcode, optimised && hasIRSection(m.data):
			in.hadIR = true
		case bytes.HasPrefix(m.data, []byte(elf.ELFMAG)):
			in.members = append(in.members, m)
		}
	}
	return in, nil
}

func hasIRSection(data []byte) bool {
	f, err := elf.NewFile(bytes.NewReader(data))
	return err == nil && slices.ContainsFunc(f.Sections, func(s *elf.Section) bool {
		return strings.HasPrefix(s.Name, ".gnu.lto_") || s.Name == ".llvm.lto"
	})
}

// withGenerated puts the objects of link-time optimisation where the linker did:
// last, or else in the place of the first input that held IR.
func withGenerated(args []argument, paths []string, last bool) ([]argument, error) {
	var generated []argument
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		generated = append(generated, argument{input: &input{name: "lto.o", members: []member{{"lto.o", data}}}})
	}
	at := slices.IndexFunc(args, func(a argument) bool { return a.input != nil && a.input.hadIR })
	if last || at < 0 {
		at = len(args)
	}
	args = slices.Insert(args, at, generated...)
	return slices.DeleteFunc(args, func(a argument) bool { return a.input != nil && len(a.input.members) == 0 }), nil
}

// writeAsRead writes the input, unmarked, to the file at path.
func (in *input) writeAsRead(path string) error {
	for _, m := range in.members {
		if in.archive {
			in.symbols = append(in.symbols, definedSymbols(m.data))
		}
	}
	return in.write(in.members, path)
}

func (in *input) write(members []member, path string) (err error) {
	data := members[0].data
	if in.archive {
		if data, err = writeArchive(members, in.symbols); err != nil {
			return err
		}
	}
	return os.WriteFile(path, data, 0o666)
}

// mark writes a marked copy of each member into dir, and frees the member's bytes.
func (in *input) mark(id, dir string) error {
	for i, m := range in.members {
		path := filepath.Join(dir, in.name)
		if in.archive {
			path = filepath.Join(dir, fmt.Sprint(i, ".o"))
		}
		o, err := mark(m.data, m.name, fmt.Sprint(id, ".", i), path)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		in.objects = append(in.objects, o)
		in.members[i].data = nil
	}
	return nil
}

// padded returns the path of the marked input with its sections padded. It writes beneath dir if it must.
func (in *input) padded(pads padding, dir string) (path string, err error) {
	if !in.archive && !in.objects[0].changedBy(pads) {
		return in.objects[0].path, nil
	}
	members := slices.Clone(in.members)
	for i, o := range in.objects {
		if members[i].data, err = o.padded(pads); err != nil {
			return "", err
		}
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return "", err
	}
	path = filepath.Join(dir, in.name)
	return path, in.write(members, path)
}
