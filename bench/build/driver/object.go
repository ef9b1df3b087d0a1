//go:build linux

package driver

import (
	"github.com/optbench/optbench/results"
)

// An Object is a compiled source file.
type Object struct {
	Source string
	// Name is its path in the tree.
	Name string
	Traits
	Remarks []Remark
}

// Traits is what stages need to know of an object. It is cached as JSON.
type Traits struct {
	Use ProfileUse
	// IR says that the object holds the compiler's IR, for LTO.
	IR bool
	// NoLTO says that its project keeps it out of LTO on purpose.
	NoLTO bool `json:",omitempty"`
	// ReordersMath says that icx was free to reorder its floating-point arithmetic.
	ReordersMath bool `json:",omitempty"`
	// Hidden counts the symbols that the object hides.
	Hidden int
}

// A Remark is the compiler's report of an optimisation that it did, or refused.
type Remark struct {
	Kind results.Optimisation
	Done bool
	// File is the user's own path, or relative where its folder is not known.
	File string
	Line int
	// Callee is the function of an inlined call, as the compiler spells it.
	Callee string `json:",omitempty"`
	Text   string
}
