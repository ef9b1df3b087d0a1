//go:build linux

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
)

func init() { register(timeCommand) }

type timeFlags struct {
	measureFlags
	names, setup, prepare, conclude, cleanup []string
	lists, scans                             []string
	step                                     float64
	warmups                                  uint16
	shell, input                             string
	noShell                                  bool
	exitCodes                                []int
}

const maxCommands = 1000

func timeCommand() *cobra.Command {
	var flags timeFlags
	cmd := &cobra.Command{
		Use:   "time COMMAND...",
		Short: "Time any commands against the first, with no matrix",
		Example: "  optbench time './old input' './new input'\n  optbench time -L level 1,6,9 'gzip -{level} -c big.txt'\n" +
			"  optbench time -P jobs 1 4 --prepare 'make clean' 'make -j {jobs}' -o report.md",
		Args: cobra.MinimumNArgs(1),
		RunE: flags.run,
	}
	flags.register(cmd, "start", "builds", "layouts", "lanes")
	f := cmd.Flags()
	f.StringP("runs", "r", "", "the same `count` as --rounds")
	f.Uint16VarP(
		&flags.warmups,
		"warmup",
		"w",
		0,
		"`count` of untimed executions of each command; there is always a first (default 1)",
	)
	f.StringArrayVarP(&flags.names, "command-name", "n", nil, "`name` of each command in turn")
	f.StringArrayVarP(
		&flags.setup,
		"setup",
		"s",
		nil,
		"`command` to run before all executions; once, or once for each command",
	)
	f.StringArrayVarP(&flags.prepare, "prepare", "p", nil, "`command` to run before each execution; likewise")
	f.StringArrayVarP(&flags.conclude, "conclude", "C", nil, "`command` to run after each execution; likewise")
	f.StringArrayVarP(&flags.cleanup, "cleanup", "c", nil, "`command` to run after all executions; likewise")
	f.StringArrayVarP(&flags.lists, "parameter-list", "L", nil, "`NAME A,B,...`: a command for each value of {NAME}")
	f.StringArrayVarP(&flags.scans, "parameter-scan", "P", nil, "`NAME MIN MAX`: a command for each number as {NAME}")
	f.Float64VarP(&flags.step, "parameter-step-size", "D", 1, "`step` of a scan")
	f.StringVarP(
		&flags.shell,
		"shell",
		"S",
		"",
		"run everything through this `shell`, or none (default: /bin/sh if any command needs one)",
	)
	f.BoolVarP(&flags.noShell, "no-shell", "N", false, "the same as --shell none")
	f.StringVar(&flags.input, "input", "", "`file` for the commands' stdin")
	f.IntSliceVar(&flags.exitCodes, "exit-codes", nil, "`statuses` that count as success, beside 0")
	return cmd
}

func (flags *timeFlags) run(cmd *cobra.Command, args []string) error {
	overrides := measureOverrides(cmd)
	if runs := cmd.Flags().Lookup("runs"); runs.Changed {
		overrides["rounds"] = runs.Value.String()
	}
	c := &bench.Commands{
		Measure:   matrix.DefaultMeasure,
		Stdin:     flags.input,
		Warmups:   int(flags.warmups),
		ExitCodes: flags.exitCodes,
	}
	var err error
	c.List, err = flags.commands(args)
	if err := errors.Join(err, c.Measure.Override(overrides), flags.check(reporters.View{})); err != nil {
		return err
	}
	if info, err := os.Stat(flags.input); flags.input != "" && (err != nil || info.Mode()&os.ModeNamedPipe != 0) {
		return cmp.Or(
			err,
			fmt.Errorf("--input: %s is a pipe, and every execution must read the same; use a file", flags.input),
		)
	}
	return flags.measure(cmd, c, sessionOptions(cmd), false)
}

// commands writes out each command for each combination of the parameters.
func (flags *timeFlags) commands(args []string) (commands []bench.Command, err error) {
	combinations, err := flags.combinations()
	if err != nil {
		return nil, err
	}
	total := len(combinations) * len(args)
	for option, values := range map[string][]string{
		"command-name": flags.names, "setup": flags.setup, "prepare": flags.prepare, "conclude": flags.conclude, "cleanup": flags.cleanup,
	} {
		if n := len(values); n > total || n > 1 && n != len(args) && n != total && option != "command-name" {
			return nil, fmt.Errorf("--%s is given %d times for %d commands", option, n, total)
		}
	}
	var lines []string
	for _, combination := range combinations {
		for _, arg := range args {
			lines = append(lines, strings.NewReplacer(combination...).Replace(arg))
		}
	}
	parse, err := flags.parser(lines)
	if err != nil {
		return nil, err
	}
	names := results.Names{}
	for i, line := range lines {
		combination := combinations[i/len(args)]
		pick := func(values []string) string {
			if len(values) == 0 {
				return ""
			}
			return strings.NewReplacer(combination...).Replace(values[i%len(values)])
		}
		c := bench.Command{Name: line}
		if n := len(flags.names); i < n || n == len(args) {
			c.Name = pick(flags.names)
		}
		for k := 0; k < len(combination); k += 2 {
			// A parameter may be used by a hook alone.
			if !strings.Contains(args[i%len(args)], combination[k]) && len(flags.names) == 0 {
				c.Name += fmt.Sprintf(" (%s=%s)", strings.Trim(combination[k], "{}"), combination[k+1])
			}
		}
		c.Name = names.Unique(c.Name)
		if c.Line, err = parse(line); err != nil {
			return nil, err
		}
		for hook, values := range map[*cmdline.Command][]string{&c.Setup: flags.setup, &c.Prepare: flags.prepare, &c.Conclude: flags.conclude, &c.Cleanup: flags.cleanup} {
			if text := pick(values); text != "" {
				if *hook, err = flags.parseHook(text); err != nil {
					return nil, err
				}
			}
		}
		commands = append(commands, c)
	}
	return commands, nil
}

func (flags *timeFlags) parseHook(text string) (cmdline.Command, error) {
	if flags.shell == "" || flags.shell == "none" {
		return cmdline.Parse(text)
	}
	return cmdline.Through(flags.shell, text)
}

// parser treats all commands alike, so that none alone pays for a shell.
func (flags *timeFlags) parser(lines []string) (func(string) (cmdline.Command, error), error) {
	shell := flags.shell
	if flags.noShell {
		shell = "none"
	}
	for _, line := range lines {
		if shell != "" && shell != "none" {
			break
		}
		switch command, err := cmdline.Parse(line); {
		case err != nil:
			return nil, fmt.Errorf("%w; for another shell's syntax, use --shell bash", err)
		case command.NeedsShell() && shell == "none":
			return nil, fmt.Errorf("`%s` needs a shell", line)
		case command.NeedsShell():
			shell = "/bin/sh"
		}
	}
	if shell == "" || shell == "none" {
		return cmdline.Parse, nil
	}
	return func(line string) (cmdline.Command, error) { return cmdline.Through(shell, line) }, nil
}

// combinations gives each as "{name}", value, "{name}", value and so on.
func (flags *timeFlags) combinations() ([][]string, error) {
	combinations := [][]string{nil}
	for i, parameter := range slices.Concat(flags.lists, flags.scans) {
		name, text, _ := strings.Cut(parameter, " ")
		values := splitList(text)
		if i >= len(flags.lists) {
			values = scan(text, flags.step)
		}
		if name == "" || text == "" || len(values) == 0 || len(combinations)*len(values) > maxCommands {
			return nil, fmt.Errorf(
				"the parameter %q needs a name and its values, as in `-L n 1,2,4` or `-P n 1 4`, for at most %d commands",
				parameter,
				maxCommands,
			)
		}
		var next [][]string
		// As in hyperfine, the first parameter changes fastest.
		for _, value := range values {
			for _, combination := range combinations {
				next = append(next, append(slices.Clip(combination), "{"+name+"}", value))
			}
		}
		combinations = next
	}
	return combinations, nil
}

// splitList divides at each comma that has no backslash before it.
func splitList(text string) []string {
	values := strings.Split(strings.ReplaceAll(text, `\,`, "\x00"), ",")
	for i, value := range values {
		values[i] = strings.ReplaceAll(value, "\x00", ",")
	}
	return values
}

func scan(bounds string, step float64) (values []string) {
	var lo, hi float64
	if _, err := fmt.Sscan(bounds, &lo, &hi); err != nil || !(step > 0) {
		return nil
	}
	for i := 0.0; lo+i*step <= hi+step*1e-9 && i <= maxCommands; i++ {
		values = append(values, strconv.FormatFloat(math.Round((lo+i*step)*1e9)/1e9, 'f', -1, 64))
	}
	return values
}
