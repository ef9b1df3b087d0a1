package scaffold

import (
	"slices"

	"github.com/optbench/optbench/internal/fortran"
	"github.com/optbench/optbench/matrix"
)

func (f *file) isFortran() bool { return matrix.LanguageOf(f.path) == matrix.Fortran }

func (f *file) scanFortran(text []byte) {
	outline := fortran.Scan(string(text), fortran.DialectOf(f.path, nil), func(string) string { return "" })
	f.hasMain = outline.HasMain
	f.includes = append(f.includes, outline.Includes...)
}

// needsFortran reports whether a folder's programs seem to need a Fortran compiler. Many
// C libraries have a binding or an example in Fortran, and are built without it.
func needsFortran(files []*file) bool {
	var inFortran, others int
	for _, f := range files {
		switch {
		case !f.isSource || sideDir.MatchString(f.path):
			// Headers, tests and examples do not count.
		case f.isFortran():
			inFortran++
		default:
			others++
		}
	}
	isMain := func(f *file) bool {
		return f.isFortran() && f.hasMain && (others == 0 || !sideDir.MatchString(f.path))
	}
	return inFortran > 0 && inFortran >= others || slices.ContainsFunc(files, isMain)
}
