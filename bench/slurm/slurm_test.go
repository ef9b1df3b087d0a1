//go:build linux

package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
		{
			name: "too long", option: "--partition=short --time=5", refused: true,
			want: "can never start; Slurm's reason is Partition",
		},
		{
			name: "down", option: "--partition=closed", patience: 3 * time.Second,
			want: "nothing has run for 3s; Slurm's reason is PartitionDown",
		},
		{
			name: "too long for one of two", option: "--partition=closed,short --time=5", patience: 3 * time.Second,
			want: "nothing has run for 3s",
		},
		{
			name: "more CPUs than the partition", option: "--partition=short --ntasks=9999", refused: true,
			want: "reason is PartitionConfig",
		},
		{name: "sharing a node", script: "touch done", option: "--oversubscribe", want: "shard 1/1 finished"},
		{name: "bad usage", script: "echo no such matrix; exit 2", refused: true, want: "  no such matrix"},
		{name: "always killed", script: "echo dying; kill -9 $$", want: "given up after 3 attempts (FAILED)"},
		{
			name: "placed", script: "[ $SLURMD_NODENAME$SLURM_JOB_ACCOUNT$1 = twoteam--shard=1/1 ] && touch done",
			option: "--constraint=two --account=team", want: "shard 1/1 finished",
		},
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
			_, refused := errors.AsType[Refusal](err)
			if refused != c.refused || !strings.Contains(fmt.Sprint(said.String(), err), c.want) {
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

// A fake has commands that give their answers in turn. Real Slurm will not fail so on demand.
type fake struct {
	// queues holds squeue's answers, with ";" between their lines. After the last, it fails.
	queues []string
	// faults holds sbatch's errors. "" is a success, and so is every call after the last.
	faults []string
	// config is what scontrol shows.
	config string
	shards int
}

// watch returns the calls of sbatch and scancel. A shard is finished once the last queue has been shown.
func (f fake) watch(t *testing.T) (string, error) {
	t.Helper()
	dir := t.TempDir()
	script := func(text string) string { return "#!/bin/sh\ncd " + dir + "\n" + text + "\n" }
	testenv.Write(t, dir, map[string]string{
		"squeue":   script(`test -s queues && head -1 queues | tr ';' '\n' && sed -i 1d queues`),
		"sbatch":   script(`echo sbatch >>calls; e=$(head -1 faults); sed -i 1d faults; echo "$e" >&2; test -z "$e"`),
		"scancel":  script(`echo scancel $* >>calls`),
		"scontrol": script(`cat config`),
		"queues":   strings.Join(append(f.queues, ""), "\n"),
		"faults":   strings.Join(append(f.faults, ""), "\n"),
		"config":   f.config,
	})
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return string(text)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	watch := Watch{
		Job:      &Job{Shards: max(1, f.shards), dir: dir},
		Progress: new(transcript),
		Finished: func(int) bool { return read("queues") == "" },
	}
	err := watch.Do(ctx)
	return read("calls"), err
}

func TestATaskThatSlurmHoldsAfterAFailedLaunchIsTriedAgain(t *testing.T) {
	queues := []string{"1|7|PENDING||main|launch failed requeued held", "1|7|CANCELLED||main|None", ""}
	if calls, err := (fake{queues: queues}).watch(t); err != nil || calls != "scancel 7_1\nsbatch\n" {
		t.Errorf("%q, %v", calls, err)
	}
}

func TestAFinishedShardDoesNotWaitForItsNodeToCleanUp(t *testing.T) {
	queues := []string{"1|7|COMPLETING|one|main|None"}
	if calls, err := (fake{queues: queues}).watch(t); err != nil || calls != "" {
		t.Errorf("%q, %v", calls, err)
	}
}

func TestASilentControllerIsNoRefusal(t *testing.T) {
	if _, err := (fake{}).watch(t); !errors.Is(err, ErrSilent) {
		t.Error(err)
	}
}

func TestAPassingFaultOfSbatchEndsNoTask(t *testing.T) {
	const failed = "sbatch: error: Batch job submission failed: "
	for _, fault := range []string{
		"Zero Bytes were transmitted or received",
		"Slurm backup controller in standby mode",
		"Unexpected missing socket error",
		"Rate limit exceeded, please retry later",
	} {
		if !transient.MatchString(failed + fault) {
			t.Errorf("%q counts as a refusal", fault)
		}
	}
	const running = "2|7|RUNNING|two|main|None"
	for name, c := range map[string]struct {
		fake
		submissions int
	}{
		"at the start": {fake{queues: []string{"", "", ""}, faults: []string{failed + "Message send failure"}}, 2},
		"with only its answer lost": {
			fake{queues: []string{"", "1|7|RUNNING|one|main|None", ""}, faults: []string{"Socket timed out"}}, 1,
		},
		"of any kind, while others run": {
			fake{queues: []string{"", running, running, ""}, faults: []string{"", failed + "New"}, shards: 2}, 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if calls, err := c.watch(t); err != nil || calls != strings.Repeat("sbatch\n", c.submissions) {
				t.Errorf("%q, %v", calls, err)
			}
		})
	}
}

func TestAReasonThatSlurmSpellsOutEndsTheWait(t *testing.T) {
	for _, line := range []string{
		"1|7|RESV_DEL_HOLD||main,short|Reservation night was deleted",
		"1|7|PENDING||main|Job's account not permitted to use this partition (main allows a not b)",
		"1|7|PENDING||main|Job's QOS not known, so it can't use this partition (main allows high)",
	} {
		_, err := fake{queues: []string{line, ""}}.watch(t)
		if _, refused := errors.AsType[Refusal](err); !refused {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAnInvalidAccountEndsTheWaitOnlyWhereAccountsAreEnforced(t *testing.T) {
	queues := []string{"1|7|PENDING||main|InvalidAccount", ""}
	for enforced, hopeless := range map[string]bool{"none": false, "associations,limits": true} {
		_, err := fake{queues: queues, config: "AccountingStorageEnforce = " + enforced}.watch(t)
		if _, refused := errors.AsType[Refusal](err); refused != hopeless || !hopeless && err != nil {
			t.Errorf("enforcing %s: %v", enforced, err)
		}
	}
}

func TestATaskIsExclusiveUnlessTheUserSharesItsNode(t *testing.T) {
	for option, exclusive := range map[string]bool{
		"--oversubscribe": false, "--overs": false, "-s": false, "--overcommit": true, "-pnodes": true,
	} {
		job := Job{Options: []string{option}}
		if args := job.arguments([]int{1}); slices.Contains(args, "--exclusive") != exclusive {
			t.Error(args)
		}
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
