//go:build linux

package slurm

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// DoOrCancel is like [Watch.Do], but cancels the job's tasks if it fails or ctx ends. The tasks are left running if
// another process watches them, if the controller is silent, or if ctx ended because the terminal was closed.
func (w *Watch) DoOrCancel(ctx context.Context) error {
	hangUps := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)
	}
	err := w.Do(ctx)
	hungUp := ctx.Err() != nil && len(hangUps) > 0
	if err == nil || hungUp || errors.Is(err, ErrWatched) || errors.Is(err, ErrSilent) {
		return err
	}
	errCancel := w.Cancel(ctx)
	if w.Queued && errCancel != nil {
		w.Progress.Log(errCancel.Error())
	} else if w.Queued {
		w.Progress.Log("the job's tasks are ended")
	}
	return err
}
