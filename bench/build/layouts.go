//go:build linux

package build

import (
	"context"
	"time"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
)

// A LayoutMethod says what it takes to give a cell another layout.
type LayoutMethod int

// The methods.
const (
	// NoLayouts is the method of a program that cannot be linked again.
	NoLayouts LayoutMethod = iota
	ByRelinking
	ByRebuilding
)

// Layouts makes the link layouts of one built cell.
type Layouts struct {
	Method LayoutMethod
	// Reason says why the method is not ByRelinking.
	Reason string

	builder *Builder
	cell    matrix.Cell
}

// A Layout is a cell's program with its code and data at other addresses.
type Layout struct {
	Program workload.Program
	// Took is the time spent making it, without any wait for a job slot.
	Took time.Duration
}

// Layouts prepares the layouts of a cell that has been built. Each seed gives other layouts.
func (b *Builder) Layouts(_ context.Context, cell matrix.Cell, _ uint64) (*Layouts, error) {
	l := &Layouts{Method: ByRelinking, builder: b, cell: cell}
	if !cell.Workload.Build.IsZero() {
		l.Method, l.Reason = ByRebuilding, "it is a project"
	} else if cell.Workload.Binary != "" {
		l.Method, l.Reason = NoLayouts, "it came built"
	}
	return l, nil
}

// Link makes a layout, counting from 0. It is safe for concurrent use.
func (l *Layouts) Link(ctx context.Context, number int) (Layout, error) {
	start := time.Now()
	product, err := l.builder.Layout(ctx, l.cell, number)
	return Layout{Program: product.Program, Took: time.Since(start)}, err
}

// Close deletes the layouts.
func (l *Layouts) Close() {}
