// Package filekind tells what part a file plays in a project.
package filekind

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
)

// A Kind is the part that a file plays.
type Kind int

// The kinds.
const (
	// Data is the kind of any other file.
	Data Kind = iota
	// Source is text for a compiler: C, C++, Fortran, assembly, or a header.
	Source
	// Script is a program in any other language.
	Script
	// Template is what a generator makes a source from.
	Template
	// BuildFile tells a build system what to do.
	BuildFile
	// Compiled is an object, a library or an executable.
	Compiled
	// Document is for people, or for the repository's host.
	Document
)

var extensions = func() map[string]Kind {
	all := map[string]Kind{}
	for kind, list := range map[Kind]string{
		Source: "c cc cpp cxx c++ cppm ixx s h hh hpp hxx h++ inc inl ipp tcc def " +
			"f for ftn fpp f90 f95 f03 f08 fi fh",
		Script: "sh bash zsh py pl pm rb lua tcl js mjs ts awk sed php sql r jl scm el go rs java zig asm",
		Template: "in cmakein m4 tmpl tpl template j2 jinja jinja2 mako erb mustache y yy ypp l ll lex rl re gperf " +
			"proto fbs thrift capnp idl td g4 peg",
		BuildFile: "mk mak make cmake ninja am ac pc bazel bzl gn gni gyp pro pri ld lds patch diff",
		Compiled:  "o obj lo la a so gch pch smod",
		Document: "md markdown rst adoc asciidoc texi texinfo tex pod man dox html htm pdf svg " +
			"png jpg jpeg gif 1 3 5 7 8",
	} {
		for extension := range strings.FieldsSeq(list) {
			all["."+extension] = kind
		}
	}
	return all
}()

var (
	buildFileName = regexp.MustCompile(
		`^((GNUm|[Mm])akefile(\..*)?|Make\..*|CMakeLists\.txt|CMake(User)?Presets\.json|meson\.build|` +
			`meson[._]options.*|` +
			`configure|config\.status|libtool|SConstruct|SConscript|BUILD|Kconfig|conanfile\.txt|vcpkg\.json)$`,
	)
	versionedLibrary = regexp.MustCompile(`\.so(\.\d+)+$`)
	documentName     = regexp.MustCompile(
		`(?i)^((readme|news|notes?|changes|changelog|licen[cs]e|copying|copyright|notice|authors|thanks|todo|install|` +
			`contributing|codeowners|doxyfile)(\.txt|\.in)?|\.(git.*|clang-.*|editorconfig|mailmap))$`)
	documentFolders = []string{"doc", "docs", "documentation", "man"}
)

// ByName returns the kind of a file that its name alone suggests.
func ByName(path string) Kind {
	name := filepath.Base(path)
	switch {
	case buildFileName.MatchString(name):
		return BuildFile
	case documentName.MatchString(name):
		return Document
	case versionedLibrary.MatchString(name):
		return Compiled
	}
	return extensions[strings.ToLower(filepath.Ext(name))]
}

// Of returns the kind of the file that a project calls name, and that lies at path. It need not exist.
func Of(name, path string) Kind {
	folders := strings.Split(strings.ToLower(filepath.Dir(name)), "/")
	kind := ByName(name)
	switch {
	case folders[0] == ".github", folders[0] == ".gitlab":
		return Document
	case kind == Template && ByName(strings.TrimSuffix(name, filepath.Ext(name))) == Document:
		return Document
	case kind != Data:
		return kind
	case elfinfo.IsELF(path), isFortranModule(name, path):
		return Compiled
	case elfinfo.HasPrefix(path, "#!"):
		return Script
	case slices.Contains(documentFolders, folders[0]):
		return Document
	}
	return Data
}

// isFortranModule recognises gfortran's modules, which are compressed. Text files such as go.mod share the extension.
func isFortranModule(name, path string) bool {
	return filepath.Ext(name) == ".mod" && elfinfo.HasPrefix(path, "\x1f\x8b")
}

// MakesCode reports whether a file of the kind is something that people write, and that programs are made from.
func (k Kind) MakesCode() bool { return k == Source || k == Script || k == Template || k == BuildFile }

// Runs reports whether a program that loads a file of the kind executes it.
func (k Kind) Runs() bool { return k == Script || k == Compiled }

// IsSource reports whether a file's name marks it as a [Source]. It is quicker than [ByName].
func IsSource(path string) bool { return extensions[strings.ToLower(filepath.Ext(path))] == Source }
