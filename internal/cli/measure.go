//go:build linux

package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
)

// measureFlags are the flags of every command that measures.
type measureFlags struct {
	viewFlags
	seed uint64
}

// register adds a flag for each key of measure, apart from the keys in except.
func (flags *measureFlags) register(cmd *cobra.Command, except ...string) {
	flags.viewFlags.register(cmd)
	cmd.Flags().Uint64Var(&flags.seed, "seed", 0, seedHelp)
	registerSettings(cmd, allExcept(except))
}

const seedHelp = "`seed` of the order of rounds, and of the layouts (default: random)"

// sessionOptions returns what every session takes from its command.
func sessionOptions(cmd *cobra.Command) bench.Options {
	// The random seed is small enough for any JSON reader to keep exactly.
	o := bench.Options{Seed: uint64(rand.Uint32()), Version: version(), Progress: progressOf(cmd)}
	if cmd.Flags().Changed("seed") {
		o.Seed, _ = cmd.Flags().GetUint64("seed")
	}
	return o
}

// withSession calls do in a session, and ends the progress line afterwards.
func withSession(cmd *cobra.Command, o bench.Options, do func(*bench.Session) error) error {
	defer progressOf(cmd).Idle()
	s, err := bench.Open(o)
	if err != nil {
		return failed(err)
	}
	defer s.Close()
	return do(s)
}

// measure carries out an experiment, stores its run and shows it.
func (flags *measureFlags) measure(cmd *cobra.Command, e bench.Experiment, o bench.Options, resume bool) error {
	if err := e.Check(); err != nil {
		return err
	}
	if _, err := flags.detailed(e.Units()); err != nil {
		return err
	}
	folder := &bench.Folder{Dir: flags.results, Resume: resume}
	return withSession(cmd, o, func(s *bench.Session) error {
		run, err := s.Measure(cmd.Context(), e, folder)
		if errors.Is(err, bench.ErrCannotResume) {
			return fmt.Errorf("%w; without --resume, a new run starts", err)
		}
		if run == nil {
			return failed(err)
		}
		progressOf(cmd).Idle()
		progressOf(cmd).Log("stored " + folder.Path + "\n")
		if err != nil {
			// An unfinished run must not replace a report.
			flags.Files = nil
		}
		text, errRead := os.ReadFile(folder.Path)
		if errRead != nil {
			return failed(errors.Join(err, errRead))
		}
		return errors.Join(failed(err), flags.show(cmd, run, text))
	})
}
