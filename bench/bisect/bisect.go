//go:build linux

// Package bisect finds the commit, or the flags, behind a change. Each step of a search is a paired comparison, called
// a probe. An answer is measured afresh before it is given.
package bisect

import (
	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/results"
)

// Options hold the metric that a search follows, and the session that measures for it.
type Options struct {
	*bench.Session
	Metric results.Metric
}

// A Failure is an error in building or measuring. Any other error from this package is a mistake in the request.
type Failure struct{ error }

func (f Failure) Unwrap() error { return f.error }
