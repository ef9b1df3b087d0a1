package build

import (
	"context"
	"errors"
	"slices"
)

const trainingStage = "training"

func init() {
	register(definition{name: trainingStage, rank: 99, prebuilt: true, create: plain(func(string) stage { return trainingBuild{} })})
}

// trainingBuild makes a cell of the build that its last training would run, so
// that the cost of instrumenting or sampling can be measured.
type trainingBuild struct{}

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

func (trainingBuild) prove(_ context.Context, j *job, a *artifact) (string, error) {
	last := lastToTrain(j.stages)
	switch {
	case !a.inTraining:
		return "", errors.New("+" + last.name + " was given its profile, so it has no training build")
	case a.sampling != nil:
		if _, err := a.sampling.Probe(); err != nil {
			return "", skip("sampling is unavailable: %v", err)
		}
		return "the build that +" + last.name + " samples, interrupted at its rate; the profiler's start-up is left out", nil
	}
	return "the build that +" + last.name + " instruments, writing its profile", nil
}
