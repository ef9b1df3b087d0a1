//go:build linux

package stage

import (
	"cmp"

	"github.com/optbench/optbench/bench/build/driver"
)

// A Dialect is the stages as one language has them. A stage's name, its place in the order and
// the stages that it excludes are the same in every language. How it is carried out is not.
type Dialect struct {
	definitions []definition
	// annotated adds what gives a build debug information and the compiler's remarks.
	annotated func(c *cell, r driver.Recipe) driver.Recipe
}

// C holds the stages of gcc and clang, for all the languages that they compile.
var C = &Dialect{definitions: definitions, annotated: annotatedC}

// None is the dialect of a compiler that is not known.
var None = newDialect(dialectSpec{compiler: "an unknown compiler"})

// An implementation is how a language other than C carries out a stage. Its fields are those of a [definition].
type implementation struct {
	create    func(request) (stage, error)
	spelledBy func(flag string) bool
}

// A dialectSpec describes the stages of a language other than C.
type dialectSpec struct {
	// compiler names the language's compiler in messages.
	compiler string
	// has holds the stages that the language has, by name. One with no create is carried out as for C.
	has map[string]implementation
	// lacks says why the language does not have a stage, where there is more to say than that.
	lacks map[string]string
	// annotated is that of the [Dialect]. It is nil if the driver needs only [driver.Recipe.Annotated].
	annotated func(c *cell, r driver.Recipe) driver.Recipe
}

// newDialect gives a dialect in which every stage that spec does not list is skipped.
func newDialect(spec dialectSpec) *Dialect {
	l := &Dialect{annotated: spec.annotated}
	if l.annotated == nil {
		l.annotated = func(_ *cell, r driver.Recipe) driver.Recipe { return r }
	}
	for _, d := range definitions {
		own, has := spec.has[d.name]
		d.only, d.spelledBy = "", own.spelledBy
		if own.create != nil {
			d.create = own.create
		}
		if !has {
			d.lacking = cmp.Or(spec.lacks[d.name], spec.compiler+" does not have this stage")
			// The cell is skipped for this stage, and not for one that it would have brought with it.
			d.implies = nil
		}
		l.definitions = append(l.definitions, d)
	}
	return l
}
