//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/launch"
)

const trainingStage = "training"

func init() {
	register(definition{name: trainingStage, rank: 99, prebuilt: true, create: newTrainingBuild})
}

// trainingBuild makes a cell of the build that its last training would run, so
// that the cost of instrumenting or sampling can be measured.
type trainingBuild struct {
	// rate, unless 0, is the samples a second that replace the training's own.
	rate int
}

// maxRate is the kernel's: it lengthens any period below 10 µs.
const maxRate = 100_000

func newTrainingBuild(r request) (stage, error) {
	if len(r.arguments) == 0 {
		return trainingBuild{}, nil
	}
	rate, err := strconv.Atoi(strings.TrimSuffix(strings.ToLower(r.arguments[0]), "hz"))
	if err != nil || rate < 1 || rate > maxRate || len(r.arguments) > 1 {
		return nil, fmt.Errorf("takes one sampling rate from 1Hz to %dHz, as in +%s=100Hz", maxRate, trainingStage)
	}
	return trainingBuild{rate}, nil
}

// sampling gives the event that interrupts the cell, or nil if t has none.
func (b trainingBuild) sampling(t training) *launch.Event {
	if b.rate == 0 || t.sampling == nil {
		return t.sampling
	}
	timer := sampler{}.event()
	timer.Period = uint64(time.Second) / uint64(b.rate)
	return timer
}

// A trainee ends a cell's build at its last training.
type trainee struct{ artifact *artifact }

func (*trainee) Error() string { return "stopped at the training build" }

func lastToTrain(stages []*namedStage) *namedStage {
	for _, s := range slices.Backward(stages) {
		if s.trains {
			return s
		}
	}
	return nil
}

func (trainingBuild) require(context.Context, *job, *recipe) error { return nil }

func (b trainingBuild) prove(_ context.Context, j *job, a *artifact) (string, error) {
	last := lastToTrain(j.stages)
	switch {
	case !a.inTraining:
		return "", errors.New("+" + last.name + " was given its profile, so it has no training build")
	case a.sampling != nil:
		if _, err := a.sampling.Probe(); err != nil {
			return "", skip("sampling is unavailable: %v", err)
		}
		rate := "at its rate"
		if b.rate > 0 {
			rate = fmt.Sprintf("by a timer at %d Hz", b.rate)
		}
		return "the build that +" + last.name + " samples, interrupted " + rate + "; the profiler's start-up is left out", nil
	case b.rate > 0:
		return "", errors.New(
			"+" + last.name + " instruments and takes no samples, so +" + trainingStage + " can have no rate",
		)
	}
	return "the build that +" + last.name + " instruments, writing its profile", nil
}
