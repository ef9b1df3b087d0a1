//go:build linux

package project

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// An invocation is a call of the compiler by a project's build.
type invocation struct {
	// args holds all but the output and -c.
	args []argument
	// output is empty if the call names none.
	output string
	// compiles is true with -c, and otherwise the call links.
	compiles bool
	// other says that it makes neither an object nor a program from files.
	other bool
}

// An argument is an option with its value, or an input.
type argument struct {
	words []string
	// language is set for a source file, and forced to what -x said of it.
	language matrix.Language
	forced   string
	input    bool
}

var (
	// valueOptions take the next word as their value.
	valueOptions = strings.Fields(
		`-I -L -l -D -U -B -T -u -z -e -F -MF -MT -MQ -MJ -include -imacros -isystem -iquote -idirafter
		-iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -include-pch --sysroot --param -aux-info -dumpbase -dumpdir
		-dumpbase-ext -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -target -arch -rpath -specs -wrapper --serialize-diagnostics
		-J -fintrinsic-modules-path -fp-model`,
	)
	otherOptions = regexp.MustCompile(
		`^(-E|-S|-M|-MM|-r|-|-###|-fsyntax-only|--precompile|-fmodule-only|-fmodule-header.*|` +
			`--help.*|--version|-dump(version|fullversion|machine|specs)|--?print-.*)$`,
	)

	// languageOption matches -x where it names a language. icx's -xHost and -xcore-avx2 name a processor.
	languageOption = regexp.MustCompile(
		`^-x(none|c|c-.*|c\+\+.*|cpp-output|assembler.*|objective-.*|f77.*|f95.*|ir|cuda|hip)?$`,
	)

	forcedLanguages = map[string]matrix.Language{
		"c":                  matrix.C,
		"c++":                matrix.CXX,
		"c++-module":         matrix.CXX,
		"f77":                matrix.Fortran,
		"f77-cpp-input":      matrix.Fortran,
		"f95":                matrix.Fortran,
		"f95-cpp-input":      matrix.Fortran,
		"assembler":          matrix.Assembly,
		"assembler-with-cpp": matrix.Assembly,
	}
	// otherSources holds the extensions that only a project's own build can compile: C++ module
	// units, which must come in order, clang's precompiled modules, and preprocessed files.
	otherSources = map[string]matrix.Language{
		".cppm": matrix.CXX, ".ccm": matrix.CXX, ".cxxm": matrix.CXX, ".c++m": matrix.CXX, ".pcm": matrix.CXX,
		".ii": matrix.CXX, ".i": matrix.C,
	}
)

// languageOf tells the language of a project's file by its name.
func languageOf(file string) matrix.Language {
	return cmp.Or(matrix.LanguageOf(file), otherSources[filepath.Ext(file)])
}

// parseInvocation reads a compiler's arguments, given in dir.
func parseInvocation(dir string, words []string) (call invocation) {
	words, forced := expandResponseFiles(dir, words, 0), ""
	for i := 0; i < len(words); i++ {
		word := words[i]
		value := func(option string) string {
			if word == option && i+1 < len(words) {
				i++
				return words[i]
			}
			return word[len(option):]
		}
		switch {
		case word == "-c":
			call.compiles = true
		case strings.HasPrefix(word, "-o"):
			call.output = value("-o")
		case languageOption.MatchString(word):
			if forced = value("-x"); forced == "none" {
				forced = ""
			}
		case slices.Contains(valueOptions, word) && i+1 < len(words):
			call.args, i = append(call.args, argument{words: words[i : i+2]}), i+1
		case strings.HasPrefix(word, "-"):
			call.args, call.other = append(
				call.args,
				argument{words: []string{word}},
			), call.other ||
				otherOptions.MatchString(word)
		default:
			arg := argument{words: []string{word}, language: languageOf(word), forced: forced, input: true}
			if forced != "" {
				arg.language = forcedLanguages[forced]
			}
			// A precompiled header, or a language that we do not know.
			call.other = call.other ||
				arg.language == matrix.NotSource && (forced != "" || strings.HasPrefix(filepath.Ext(word), ".h"))
			call.args = append(call.args, arg)
		}
	}
	sources := slices.ContainsFunc(call.args, func(a argument) bool { return a.language != matrix.NotSource })
	inputs := slices.ContainsFunc(
		call.args,
		func(a argument) bool { return a.input || strings.HasPrefix(a.words[0], "-Wl,") },
	)
	call.other = call.other || !inputs || call.compiles && !sources || call.output == "-" || call.output == os.DevNull
	return call
}

func expandResponseFiles(dir string, words []string, depth int) (expanded []string) {
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "@"); ok && depth < 8 {
			if text, err := os.ReadFile(driver.Within(dir, name)); err == nil {
				expanded = append(expanded, expandResponseFiles(dir, cmdline.ResponseWords(string(text)), depth+1)...)
				continue
			}
		}
		expanded = append(expanded, word)
	}
	return expanded
}

// options gives all but the inputs.
func (call invocation) options() (words []string) {
	for _, a := range call.args {
		if !a.input {
			words = append(words, a.words...)
		}
	}
	return words
}
