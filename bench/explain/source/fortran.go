//go:build linux

package source

import (
	"strings"

	"github.com/optbench/optbench/internal/fortran"
	"github.com/optbench/optbench/matrix"
)

func isFortranSource(name string) bool { return matrix.LanguageOf(name) == matrix.Fortran }

// cardWidth is the length of a fixed-form line, including its sequence number.
const cardWidth = 80

// dialectOf guesses how the compiler read a file, since the project's flags for it are not known.
func dialectOf(name, text string) fortran.Dialect {
	d := fortran.DialectOf(name, nil)
	for line := range strings.Lines(text) {
		if len(strings.TrimRight(line, " \r\n")) > cardWidth {
			d.Columns = 0
		}
	}
	return d
}

// fortranLoops is [findLoops] for Fortran.
func fortranLoops(name, text string) (loops []span) {
	for _, loop := range fortran.Loops(text, dialectOf(name, text)) {
		loops = append(loops, span{loop.First, loop.Last})
	}
	return loops
}

// fortranDefinitions is [findDefinitions] for Fortran.
func fortranDefinitions(name, text string) (found []definition, rest string) {
	procedures, rest := fortran.Procedures(text, dialectOf(name, text))
	for _, p := range procedures {
		found = append(found, definition{p.Name, p.First, p.Last, p.Code})
	}
	return found, rest
}

// fortranCode returns the code of the innermost procedure around a line, or "".
func fortranCode(name, text string, line int) (code string) {
	definitions, _ := fortranDefinitions(name, text)
	for _, d := range definitions {
		if d.line <= line && line <= d.last {
			code = d.code
		}
	}
	return code
}
