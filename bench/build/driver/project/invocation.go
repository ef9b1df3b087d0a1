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
	// args holds all the arguments except the output and -c.
	args []argument
	// output is empty if the call names none.
	output string
	// compiles is true with -c, and otherwise the call links.
	compiles bool
	// other says that the call makes neither an object nor a program from files.
	other bool
}

// An argument is an option with its value, or an input.
type argument struct {
	words []string
	// language is set for a source file. forced is the language that -x named for it, if any.
	language matrix.Language
	forced   string
	input    bool
}

var (
	// valueOptions take the next word as their value.
	valueOptions = strings.Fields(
		`-I -L -l -D -U -B -T -u -z -e -F -MF -MT -MQ -MJ -include -imacros -isystem -iquote -idirafter
		-iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -include-pch --sysroot --param -aux-info
		-dumpbase -dumpdir -dumpbase-ext -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -target -arch -rpath
		-specs -wrapper --serialize-diagnostics -J -fintrinsic-modules-path -fp-model`,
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
	words = expandResponseFiles(dir, words, 0)
	forced := ""
	for i := 0; i < len(words); i++ {
		word := words[i]
		// takeValue returns the value of the current option, and consumes the next word if the value is there.
		takeValue := func(option string) string {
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
			call.output = takeValue("-o")
		case languageOption.MatchString(word):
			forced = takeValue("-x")
			if forced == "none" {
				forced = ""
			}
		case slices.Contains(valueOptions, word) && i+1 < len(words):
			call.args = append(call.args, argument{words: words[i : i+2]})
			i++
		case strings.HasPrefix(word, "-"):
			call.args = append(call.args, argument{words: []string{word}})
			if otherOptions.MatchString(word) {
				call.other = true
			}
		default:
			call.addInput(word, forced)
		}
	}
	if !call.makesFile() {
		call.other = true
	}
	return call
}

// addInput adds a file to the call. Forced is the language that the last -x named, or "".
func (call *invocation) addInput(file, forced string) {
	arg := argument{words: []string{file}, language: languageOf(file), forced: forced, input: true}
	if forced != "" {
		arg.language = forcedLanguages[forced]
	}
	call.args = append(call.args, arg)
	isHeader := strings.HasPrefix(filepath.Ext(file), ".h")
	if arg.language == matrix.NotSource && (forced != "" || isHeader) {
		// The call precompiles a header, or compiles a language that optbench does not know.
		call.other = true
	}
}

// makesFile reports whether the call has something to compile or link, and writes the result to a file.
func (call *invocation) makesFile() bool {
	if call.output == "-" || call.output == os.DevNull {
		return false
	}
	if call.compiles {
		return slices.ContainsFunc(call.args, func(a argument) bool { return a.language != matrix.NotSource })
	}
	return slices.ContainsFunc(call.args, func(a argument) bool {
		return a.input || strings.HasPrefix(a.words[0], "-Wl,")
	})
}

// maxResponseDepth stops a response file that includes itself. The exported wrapper has the same limit.
const maxResponseDepth = 8

// expandResponseFiles replaces each @FILE with its words. A file that cannot be read is left for the compiler to
// report.
func expandResponseFiles(dir string, words []string, depth int) (expanded []string) {
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "@"); ok && depth < maxResponseDepth {
			if text, err := os.ReadFile(driver.Within(dir, name)); err == nil {
				expanded = append(expanded, expandResponseFiles(dir, cmdline.ResponseWords(string(text)), depth+1)...)
				continue
			}
		}
		expanded = append(expanded, word)
	}
	return expanded
}

// options returns all the arguments except the inputs.
func (call *invocation) options() (words []string) {
	for _, a := range call.args {
		if !a.input {
			words = append(words, a.words...)
		}
	}
	return words
}
