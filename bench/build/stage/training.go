//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
)

func init() {
	register(definition{name: "training", phase: finishing, rank: 20, prebuilt: true, create: newTrainingCost})
}

// trainingCost makes a cell of the build that its last training would run, so
// that the cost of instrumenting or sampling can be measured.
type trainingCost struct {
	// rate, unless 0, is a number of samples a second that replaces the training's own rate.
	rate int
	// owner names the stage that trains.
	owner string
}

// maxRate is the highest rate that the kernel keeps. It lengthens any period below 10 µs.
const maxRate = 100_000

func newTrainingCost(r request) (stage, error) {
	if len(r.arguments) == 0 {
		return new(trainingCost), nil
	}
	rate, err := strconv.Atoi(strings.TrimSuffix(strings.ToLower(r.arguments[0]), "hz"))
	if err != nil || rate < 1 || rate > maxRate || len(r.arguments) > 1 {
		return nil, fmt.Errorf("takes one sampling rate from 1Hz to %dHz, as in +training=100Hz", maxRate)
	}
	return &trainingCost{rate: rate}, nil
}

func (*trainingCost) require(context.Context, *cell, *draft) error { return nil }

func (s *trainingCost) adopt(made trainingBuild, owner string) (*driver.Artifact, error) {
	a := made.artifact
	if a == nil {
		return nil, fmt.Errorf("+%s was given its profile, so it has no training build", owner)
	}
	s.owner = owner
	a.Profiling = made.training.env
	a.Sampling = made.training.sampling
	if s.rate > 0 && a.Sampling != nil {
		a.Sampling = sampler{}.event()
		a.Sampling.Period = uint64(time.Second) / uint64(s.rate)
	}
	return a, nil
}

func (s *trainingCost) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	switch {
	case s.owner == "":
		return "", errors.New("a control has no training build")
	case a.Sampling == nil && s.rate > 0:
		return "", fmt.Errorf("+%s instruments and takes no samples, so +training can have no rate", s.owner)
	case a.Sampling == nil:
		return "the build that +" + s.owner + " instruments, writing its profile", nil
	}
	if _, err := a.Sampling.Probe(); err != nil {
		return "", toolchain.Skip("sampling is unavailable: %v", err)
	}
	rate := "at its rate"
	if s.rate > 0 {
		rate = fmt.Sprintf("by a timer at %d Hz", s.rate)
	}
	return fmt.Sprintf("the build that +%s samples, interrupted %s; the profiler's start-up is left out",
		s.owner, rate), nil
}
