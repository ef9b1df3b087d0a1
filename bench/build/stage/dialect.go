//go:build linux

package stage

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

// A Dialect is the stages as one language has them. A stage's name, its place in the order and
// its traits are the same in every language. How it is carried out is not.
type Dialect struct {
	// definitions is a function because stages register only after the package's variables are initialised.
	definitions func() []definition
	// annotated adds the flags that give a build debug information and the compiler's remarks.
	annotated func(c *cell, r driver.Recipe) driver.Recipe
}

// C holds the stages of gcc and clang, for all the languages that they compile.
var C = &Dialect{definitions: func() []definition { return catalog }, annotated: annotatedC}

// None is the dialect of a compiler that is not known.
var None = newDialect(dialectSpec{compiler: "an unknown compiler"})

// An implementation is how a language other than C carries out a stage. See [definition] for its fields.
type implementation struct {
	create    func(request) (stage, error)
	spelledBy func(flag string) bool
}

// A dialectSpec describes the stages of a language other than C.
type dialectSpec struct {
	// compiler names the language's compiler in messages.
	compiler string
	// has holds the stages that the language has, by name. A stage with no create function is carried out as for C.
	has map[string]implementation
	// lacks says why the language does not have a stage. A stage that is in neither map gets a general reason.
	lacks map[string]string
	// annotated is described at [Dialect]. It is nil if the driver needs only [driver.Recipe.Annotated].
	annotated func(c *cell, r driver.Recipe) driver.Recipe
}

// newDialect returns a dialect in which every stage that spec does not have is skipped.
func newDialect(spec dialectSpec) *Dialect {
	l := &Dialect{definitions: sync.OnceValue(spec.definitions), annotated: spec.annotated}
	if l.annotated == nil {
		l.annotated = func(_ *cell, r driver.Recipe) driver.Recipe { return r }
	}
	return l
}

// definitions adapts the catalog to the language.
func (spec dialectSpec) definitions() (adapted []definition) {
	for _, d := range catalog {
		own, has := spec.has[d.name]
		d.only = ""
		d.spelledBy = own.spelledBy
		if own.create != nil {
			d.create = own.create
		}
		if !has {
			d.lacking = cmp.Or(spec.lacks[d.name], spec.compiler+" does not have this stage")
			// The reason for skipping the cell must name this stage, and not a stage that it would have added.
			d.needs = 0
		}
		adapted = append(adapted, d)
	}
	return adapted
}

// NamesFor lists the stages that a family of compilers has, and that can be the only word of a flag set.
func (l *Dialect) NamesFor(family toolchain.Family) (names []string) {
	for _, d := range l.definitions() {
		isAvailable := d.lacking == "" && (d.only == "" || d.only == family)
		_, _, err := l.New(nil, []matrix.StageWord{{Name: d.name}})
		if isAvailable && err == nil {
			names = append(names, d.name)
		}
	}
	return names
}

// IsFlag reports whether one of the compiler's own flags asks for a stage.
func (l *Dialect) IsFlag(flag string) bool { return l.stageOfFlag(flag) != "" }

// stageOfFlag names the stage that a compiler's flag asks for, or returns "".
func (l *Dialect) stageOfFlag(flag string) string {
	for _, d := range l.definitions() {
		if d.spelledBy != nil && d.spelledBy(flag) {
			return d.name
		}
	}
	return ""
}

// New returns a pipeline of the stages that flags and words ask for, and the flags that ask for no stage.
func (l *Dialect) New(flags []string, words []matrix.StageWord) (p *Pipeline, rest []string, err error) {
	requests, rest := l.readRequests(flags, words)
	chosen := l.choose(requests)
	p = &Pipeline{dialect: l}
	for _, d := range chosen {
		// A stage that was added for another comes before it. Going backward names the stage that the user wrote.
		for _, other := range slices.Backward(chosen) {
			if other.name != d.name && other.traits.has(d.excludes) {
				return nil, nil, fmt.Errorf("+%s and +%s cannot go together", other.name, d.name)
			}
		}
		s, err := d.create(requests[d.name])
		if err != nil {
			return nil, nil, fmt.Errorf("+%s %w", d.name, err)
		}
		p.stages = append(p.stages, &namedStage{definition: d, stage: s})
	}
	if m := p.measurer(); m != nil && !p.Trains() {
		return nil, nil, fmt.Errorf("+%s needs a stage that trains, as in \"+pgo +%[1]s\"", m.name)
	}
	return p, rest, nil
}

// readRequests returns what flags and words ask of each stage, by name, and the flags that ask for no stage.
func (l *Dialect) readRequests(flags []string, words []matrix.StageWord) (requests map[string]request, rest []string) {
	requests = map[string]request{}
	for _, flag := range flags {
		if name := l.stageOfFlag(flag); name != "" {
			requests[name] = request{flag: flag}
		} else {
			rest = append(rest, flag)
		}
	}
	for _, word := range words {
		r := requests[word.Name]
		if word.Argument != "" {
			r.arguments = append(r.arguments, word.Argument)
		}
		requests[word.Name] = r
	}
	return requests, rest
}

// choose returns the requested stages and the stages that they need, in order.
func (l *Dialect) choose(requests map[string]request) []definition {
	all := l.definitions()
	isChosen := map[string]bool{}
	for name := range requests {
		isChosen[name] = true
	}
	// A stage needs only earlier stages, so going backward also meets the needs of the stages that are added.
	for i, d := range slices.Backward(all) {
		if !isChosen[d.name] {
			continue
		}
		var providers []string
		for _, earlier := range all[:i] {
			if earlier.traits.has(d.needs) {
				providers = append(providers, earlier.name)
			}
		}
		isMet := slices.ContainsFunc(providers, func(name string) bool { return isChosen[name] })
		if len(providers) > 0 && !isMet {
			isChosen[providers[0]] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(d definition) bool { return !isChosen[d.name] })
}
