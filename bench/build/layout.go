//go:build linux

package build

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	profiles "github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/matrix"
)

// A layout is one of the ways in which the same objects could have been
// linked. Layout 0 is the plain link. The others put padding before the code
// and between objects, and shuffle the objects.
type layout struct {
	number int
	// pads holds objects of nothing but padding.
	pads []string
}

const (
	padCount = 4
	// Functions are aligned to padStep, and a page of padding reaches every
	// offset that caches and predictors index by.
	padStep, maxPad = 16, 4096
)

// random gives every cell the same choices, so that cells with much the same
// code have much the same luck.
func (l layout) random() *rand.Rand { return rand.New(rand.NewPCG(uint64(l.number), 0)) }

func padSize(r *rand.Rand) int { return padStep * (1 + r.IntN(maxPad/padStep)) }

// padSource pads each place that some linker puts before the hot code.
// Garbage collection spares the sections, since a note refers to them.
const padSource = `.section ` + profiles.PadSection + `,"ax"
1: .skip %d
.text
2: .skip %d
.section .rodata,"a"
3: .skip %d
.section .optbench.pad,"aw",%%note
.balign 4
.long 0, 12, 0, 1b - ., 2b - ., 3b - .
.section .note.GNU-stack,"",%%progbits
`

var targetFlag = regexp.MustCompile(`^(-m(32|x32|64)$|-mabi=|-mfloat-abi=|--target=)`)

// targetFlags gives the cell's flags that all objects of a link must agree on.
func (j *job) targetFlags() []string {
	return slices.DeleteFunc(
		slices.Concat(j.cell.Workload.CFlags, j.cell.FlagSet.Flags),
		func(flag string) bool { return !targetFlag.MatchString(flag) },
	)
}

// varyLayout gives the final link the job's layout.
func (j *job) varyLayout(ctx context.Context, stages []*namedStage, r *recipe) (err error) {
	// BOLT lays the code out anew, so it is BOLT that must vary it.
	if j.layout > 0 && !j.isPrebuilt() &&
		!slices.ContainsFunc(stages, func(s *namedStage) bool { return s.name == "bolt" }) {
		r.layout, err = j.newLayout(ctx)
	}
	return err
}

// newLayout assembles the padding of the job's layout.
func (j *job) newLayout(ctx context.Context) (layout, error) {
	l := layout{number: j.layout}
	random := l.random()
	for i := range padCount {
		source := filepath.Join(j.out, fmt.Sprintf("pad-%d.s", i))
		text := fmt.Sprintf(padSource, padSize(random), padSize(random), padSize(random))
		pad := source[:len(source)-1] + "o"
		args := slices.Concat([]string{j.tc.Driver}, j.tc.Flags, j.targetFlags(), []string{"-c", source, "-o", pad})
		_, err := derive(j, inputs{words: append(args, text), files: args[:1]}, []string{pad}, func() (bool, error) {
			if err := os.WriteFile(j.tree.Path(source), []byte(text), 0o666); err != nil {
				return false, err
			}
			_, _, err := j.run(ctx, args...)
			return true, err
		})
		if err != nil {
			return l, fmt.Errorf("assembling padding: %w", err)
		}
		l.pads = append(l.pads, pad)
	}
	return l, nil
}

// arrange gives a link's objects in the layout's order, with its padding.
// Order decides when C++ constructors run, so such programs are only padded.
func (l layout) arrange(objects []string, isCXX bool) []string {
	if l.number == 0 {
		return objects
	}
	random := l.random()
	objects = slices.Clone(objects)
	if !isCXX {
		random.Shuffle(len(objects), func(a, b int) { objects[a], objects[b] = objects[b], objects[a] })
	}
	for _, pad := range l.pads[1:] {
		objects = slices.Insert(objects, random.IntN(len(objects)+1), pad)
	}
	return slices.Insert(objects, 0, l.pads[0])
}

// arrangeArguments does the same to the objects among a project's link arguments.
func (l layout) arrangeArguments(args []argument, isCXX bool) (words []string) {
	isObject := func(a argument) bool { return a.input && filepath.Ext(a.words[0]) == ".o" }
	// Only a run of objects may be reordered: libraries and options between them matter.
	first := slices.IndexFunc(args, isObject)
	last := first
	for last >= 0 && last < len(args) && isObject(args[last]) {
		last++
	}
	var objects []string
	for i, a := range args {
		if i < first || i >= last {
			words = append(words, a.words...)
		} else if objects = append(objects, a.words[0]); i == last-1 {
			words = append(words, l.arrange(objects, isCXX)...)
		}
	}
	return words
}

// Layout builds a cell under a layout. The plain one is 0.
func (b *Builder) Layout(ctx context.Context, cell matrix.Cell, number int) (Product, error) {
	return b.build(ctx, &job{Builder: b, cell: cell, layout: number})
}
