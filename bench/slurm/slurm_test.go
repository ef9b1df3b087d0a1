//go:build linux

package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/internal/testenv"
)

type transcript struct{ strings.Builder }

func (t *transcript) Log(line string)                      { t.WriteString(line + "\n") }
func (*transcript) Status(string, int, int, time.Duration) {}

func TestWhatSlurmSaysOfAJobIsPassedOn(t *testing.T) {
	t.Setenv("SLURM_CONF", testenv.Slurm(t))
	// Left in force, it would hide the tasks.
	t.Setenv("SQUEUE_PARTITION", "short")
	for _, c := range []struct {
		name, script, option string
		patience             time.Duration
		refused              bool
		want                 string
	}{
		{name: "no such partition", option: "--partition=nowhere", refused: true, want: "nvalid partition"},
		{name: "no such feature", option: "--constraint=three", refused: true, want: "Invalid feature"},
		{name: "too long", option: "--partition=short --time=5", refused: true, want: "can never start; Slurm's reason is PartitionTimeLimit"},
		{name: "down", option: "--partition=closed", patience: 3 * time.Second, want: "nothing has run for 3s; Slurm's reason is PartitionDown"},
		{name: "too long for one of two", option: "--partition=closed,short --time=5", patience: 3 * time.Second, want: "nothing has run for 3s"},
		{name: "bad usage", script: "echo no such matrix; exit 2", refused: true, want: "  no such matrix"},
		{name: "always killed", script: "echo dying; kill -9 $$", want: "given up after 3 attempts (FAILED)"},
		{name: "placed", script: "[ $SLURMD_NODENAME$SLURM_JOB_ACCOUNT$1 = twoteam--shard=1/1 ] && touch done", option: "--constraint=two --account=team", want: "shard 1/1 finished"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "100%a o'clock")
			testenv.Write(t, dir, map[string]string{"script": c.script})
			job := &Job{
				ID:      fmt.Sprint(time.Now().UnixNano()),
				Shards:  1,
				Command: []string{"sh", "script"},
				WorkDir: dir,
				Options: strings.Fields(c.option),
			}
			if err := job.Save(dir); err != nil {
				t.Fatal(err)
			}
			var said transcript
			watch := Watch{Job: job, Patience: c.patience, Progress: &said, Finished: func(int) bool {
				_, err := os.Stat(filepath.Join(dir, "done"))
				return err == nil
			}}
			err := watch.Do(t.Context())
			if _, refused := errors.AsType[Refusal](
				err,
			); refused != c.refused ||
				!strings.Contains(fmt.Sprint(said.String(), err), c.want) {
				t.Errorf("%s%v\nwant %q, and refused = %v", said.String(), err, c.want, c.refused)
			}
			if err := job.Cancel(t.Context()); err != nil {
				t.Fatal(err)
			}
			if active, _, err := queue(t.Context(), job.Name()); err != nil || len(active) > 0 {
				t.Errorf("after cancelling: %v, %v", active, err)
			}
		})
	}
}

// watchFake watches one shard through commands that give squeue's answers in turn,
// and returns the other commands' calls. Real Slurm will not fail so on demand.
func watchFake(t *testing.T, finished func(calls string) bool, answers ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	log := filepath.Join(dir, "calls")
	for name, script := range map[string]string{
		"squeue":  "cd " + dir + " && grep -m1 '' answers && sed -i 1d answers",
		"sbatch":  "echo sbatch >>" + log,
		"scancel": "echo scancel $* >>" + log,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	testenv.Write(t, dir, map[string]string{"answers": strings.Join(answers, "\n")})
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	calls := func() string {
		text, _ := os.ReadFile(log)
		return string(text)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	watch := Watch{
		Job:      &Job{Shards: 1, dir: dir},
		Progress: new(transcript),
		Finished: func(int) bool { return finished(calls()) },
	}
	err := watch.Do(ctx)
	return calls(), err
}

func TestATaskThatSlurmHoldsAfterAFailedLaunchIsTriedAgain(t *testing.T) {
	calls, err := watchFake(t, func(calls string) bool { return strings.Contains(calls, "sbatch") },
		"1|7|PENDING||main|launch failed requeued held", "1|7|CANCELLED||main|None", "1|8|COMPLETED|one|main|None")
	if err != nil || calls != "scancel 7_1\nsbatch\n" {
		t.Errorf("%q, %v", calls, err)
	}
}

func TestAFinishedShardDoesNotWaitForItsNodeToCleanUp(t *testing.T) {
	if calls, err := watchFake(
		t,
		func(string) bool { return true },
		"1|7|COMPLETING|one|main|None",
	); err != nil ||
		calls != "" {
		t.Errorf("%q, %v", calls, err)
	}
}

func TestASilentControllerIsNoRefusal(t *testing.T) {
	if _, err := watchFake(t, func(string) bool { return false }); !errors.Is(err, ErrSilent) {
		t.Error(err)
	}
}

func TestOptionsThatWouldHideTheJobAreRefused(t *testing.T) {
	t.Setenv("SBATCH_CLUSTERS", "")
	for option, refused := range map[string]bool{
		"--clusters=b": true, "-Mb": true, "--wait": true, "--test-only": true, "4G": true,
		"--wait-all-nodes=1": false, "--cluster-constraint=a": false, "--mem=0": false,
	} {
		if err := CheckOptions([]string{option}); (err != nil) != refused {
			t.Errorf("%s: %v", option, err)
		}
	}
	if t.Setenv("SBATCH_CLUSTERS", "elsewhere"); CheckOptions(nil) == nil {
		t.Error("SBATCH_CLUSTERS passes")
	}
}
