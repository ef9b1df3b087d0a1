// Package fortran reads enough of Fortran sources to order them by their modules, and to find their
// loops and procedures.
package fortran

import (
	"regexp"
	"slices"
	"strings"
)

// A Module is the name of a module in lower case, or "ancestor@name" for a submodule. That is also
// how gfortran names its files.
type Module string

// Files lists those that gfortran may write for a module. It writes a ".smod" only if submodules can follow.
func (m Module) Files() []string {
	if strings.Contains(string(m), "@") {
		return []string{string(m) + ".smod"}
	}
	return []string{string(m) + ".mod", string(m) + ".smod"}
}

// An Outline is what a source and the files that it includes say of other files.
type Outline struct {
	// Defines holds its modules and submodules, and Uses those that it needs, whoever defines them.
	Defines, Uses []Module
	// Includes holds the names in its INCLUDE lines.
	Includes []string
	// HasMain says that it has a main program.
	HasMain bool
}

// These match a statement in lower case and without blanks, which fixed form allows anywhere.
var (
	moduleStatement    = regexp.MustCompile(`^module([a-z][\w$]*)$`)
	submoduleStatement = regexp.MustCompile(`^submodule\(([\w$]+)(?::([\w$]+))?\)([\w$]+)$`)
	useStatement       = regexp.MustCompile(`^use(?:(?:,non_intrinsic)?::)?([a-z][\w$]*)(?:,.*)?$`)
	programStatement   = regexp.MustCompile(`^program[a-z][\w$]*$`)
	// subprogramStart matches the first statement of any unit but a main program.
	subprogramStart = regexp.MustCompile(`^(module|submodule|blockdata)|^[^'"]*(subroutine[a-z]|function[a-z][\w$]*\()`)
)

var (
	// moduleProcedure matches the statements that start with MODULE and define none.
	moduleProcedure = regexp.MustCompile(`(?i)\s(procedure|subroutine|function)\s+\w`)
	includeLine     = regexp.MustCompile(`(?i)^include\s*(?:'(.+)'|"(.+)")$`)
	blanks          = strings.NewReplacer(" ", "", "\t", "")
)

// Squeezed gives the statement in lower case and without blanks.
func (s Statement) Squeezed() string { return strings.ToLower(blanks.Replace(s.Text)) }

// Scan outlines a source. Include gives the text of a file that an INCLUDE line names, or "" if there is none.
//
// All branches of the preprocessor's conditions count, so a text that has any should be preprocessed first.
func Scan(text string, d Dialect, include func(name string) string) Outline {
	s := scanner{dialect: d, include: include}
	s.scan(text)
	// The PROGRAM statement is optional.
	if s.hasEnd && !subprogramStart.MatchString(s.first) {
		s.HasMain = true
	}
	slices.Sort(s.Defines)
	slices.Sort(s.Uses)
	s.Defines, s.Uses = slices.Compact(s.Defines), slices.Compact(s.Uses)
	return s.Outline
}

type scanner struct {
	Outline
	dialect Dialect
	include func(name string) string
	// first is the first statement, squeezed.
	first  string
	hasEnd bool
}

func (s *scanner) scan(text string) {
	for statement := range Statements(text, s.dialect) {
		m := includeLine.FindStringSubmatch(statement.Text)
		if m == nil {
			s.read(statement)
		} else if name := m[1] + m[2]; !slices.Contains(s.Includes, name) {
			s.Includes = append(s.Includes, name)
			s.scan(s.include(name))
		}
	}
}

func (s *scanner) read(statement Statement) {
	squeezed := statement.Squeezed()
	if s.first == "" {
		s.first = squeezed
	}
	if m := useStatement.FindStringSubmatch(squeezed); m != nil {
		s.Uses = append(s.Uses, Module(m[1]))
	}
	if m := moduleStatement.FindStringSubmatch(squeezed); m != nil && !moduleProcedure.MatchString(statement.Text) {
		s.Defines = append(s.Defines, Module(m[1]))
	}
	if m := submoduleStatement.FindStringSubmatch(squeezed); m != nil {
		ancestor, parent, name := m[1], m[2], m[3]
		s.Defines = append(s.Defines, Module(ancestor+"@"+name))
		s.Uses = append(s.Uses, Module(ancestor))
		if parent != "" {
			s.Uses = append(s.Uses, Module(ancestor+"@"+parent))
		}
	}
	s.HasMain = s.HasMain || programStatement.MatchString(squeezed)
	s.hasEnd = s.hasEnd || squeezed == "end" || squeezed == "endprogram"
}
