//go:build linux

package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/export"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/output"
	"github.com/optbench/optbench/internal/stored"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
)

func init() { register(exportCommand) }

type exportFlags struct {
	outputFlags
	buildFlags
	of, to, results string
}

func exportCommand() *cobra.Command {
	var flags exportFlags
	cmd := &cobra.Command{
		Use:   "export [MATRIX] --of VARIANT --to DIR",
		Short: "Write a script that builds a variant without optbench",
		Long: "Write DIR/build.sh, which builds a variant without optbench. Beside it go the measured binary, its\n" +
			"profiles, and the same settings for CMake, Meson, autotools or Make.\n\n" +
			"The script and the settings are each tried in a clean copy, " +
			"and their code is compared with optbench's.\n" +
			"The exit code is 3 if the script does not reproduce it. Only an earlier export's files are replaced.",
		Example: "  optbench export --of clang/lto+pgo --to release\n" +
			"  optbench export nightly.yaml --of gcc/peak --only app --to release --format json",
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.outputFlags.register(cmd)
	flags.buildFlags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.of, "of", "", "the `variant` to export, as a report names it, or its flags")
	f.StringVar(&flags.to, "to", "", "the `folder` to write it to")
	f.StringVar(&flags.results, "results", defaultResults, "`folder` of stored runs, which say what was measured")
	cmd.Flag("only").Usage = "the workload to export, as a `filter`, if the matrix has several"
	return cmd
}

func (flags *exportFlags) run(cmd *cobra.Command, args []string) error {
	if flags.of == "" || flags.to == "" {
		return errors.New("say what to export and where, as in `optbench export --of gcc/lto --to release`")
	}
	m, err := flags.loadMatrix(cmd, args)
	if err := errors.Join(err, flags.check(reporters.Export{}), output.CheckWritable(flags.to)); err != nil {
		return err
	}
	cell, err := export.Choose(m, flags.of, flags.only)
	if err != nil {
		return err
	}
	folder, err := export.OpenFolder(flags.to)
	if err != nil {
		return err
	}
	o, err := flags.options(cmd, m, slices.Concat(flags.Paths(), folder.Paths()))
	if err != nil {
		return err
	}
	var exported *results.Export
	err = withSession(cmd, o, func(s *bench.Session) (err error) {
		exported, err = writeExport(cmd, s, cell, folder, flags.results)
		return err
	})
	if err != nil {
		return err
	}
	err = flags.write(cmd.OutOrStdout(), reporters.Export{Export: exported})
	return errors.Join(err, unreproduced(exported, cell))
}

// writeExport exports a cell. The runs in a folder of results say whether it was measured.
func writeExport(
	cmd *cobra.Command, s *bench.Session, cell matrix.Cell, to *export.Folder, resultsDir string,
) (*results.Export, error) {
	exported, err := export.Write(cmd.Context(), s, cell, export.Options{To: to, Runs: stored.Paths(resultsDir)})
	if err == nil || errors.Is(err, export.ErrOccupied) {
		return exported, err
	}
	text := strings.TrimSpace(err.Error() + "\n" + workload.AsFailure(err).Log)
	return nil, failed(errors.New(s.Redact(text)))
}

// unreproduced is the error of an export whose script makes other code, or nil.
func unreproduced(e *results.Export, cell matrix.Cell) error {
	if e.Reproduced {
		return nil
	}
	return failed(fmt.Errorf("%s does not reproduce %s", e.Script, cell))
}
