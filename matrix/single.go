package matrix

import (
	"cmp"
	"fmt"
	"slices"
)

// Named gives the cells of the variants that of names, each as its own baseline. As in
// [Matrix.Pair], it may leave out the compiler or the flag set, or spell out its own.
func (m *Matrix) Named(of string, filters []string) ([]Cell, error) {
	d := new(decoder)
	name := typed(d, "of", of)
	m.loader.declareTyped(name)
	wanted := m.loader.variant(name)
	if err := d.typedError(); err != nil {
		return nil, err
	}
	if wanted.FlagSet != nil && wanted.FlagSet.Control {
		// A control is among the cells only for a filter that names it.
		filters = append(slices.Clip(filters), string(flagsAxis)+"="+wanted.FlagSet.Name)
	}
	cells, err := m.Alone(filters)
	cells = slices.DeleteFunc(cells, func(c Cell) bool {
		return c.Variant != Variant{cmp.Or(wanted.Compiler, c.Compiler), cmp.Or(wanted.FlagSet, c.FlagSet)}
	})
	if err == nil && len(cells) == 0 {
		err = fmt.Errorf("--of %s: no workload has it, after excludes and --only", wanted.asTyped())
	}
	return cells, err
}

// Extensions lists those of the language's source files.
func (l Language) Extensions() (extensions []string) {
	for extension, language := range languages {
		if language == l {
			extensions = append(extensions, extension)
		}
	}
	slices.Sort(extensions)
	return extensions
}
