//go:build linux

// Package sweep writes out the commands of `optbench time` for each combination of their parameters.
package sweep

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
)

// Options are the flags of `optbench time` that say what to run.
type Options struct {
	// Names and the hooks hold one value for all commands, one for each template, or one for each command.
	// Names may also name only the first commands.
	Names, Setup, Prepare, Conclude, Cleanup []string
	// Lists holds "NAME A,B,..." and Scans holds "NAME MIN MAX". Step is the step of all scans.
	Lists, Scans []string
	Step         float64
	// Shell runs every command. If it is empty, /bin/sh does so if any command needs a shell.
	Shell   string
	NoShell bool
}

const (
	maxCommands = 1000
	// noShell is the value of Shell that forbids a shell.
	noShell = "none"
)

// A binding gives a parameter a value.
type binding struct{ name, value string }

func (b binding) placeholder() string { return "{" + b.name + "}" }

// A combination has a binding for each parameter.
type combination []binding

func (c combination) apply(template string) string {
	var pairs []string
	for _, b := range c {
		pairs = append(pairs, b.placeholder(), b.value)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// An instance is a template with one combination. index counts all instances.
type instance struct {
	index    int
	template string
	combination
}

func (in instance) line() string { return in.apply(in.template) }

// pick returns the instance's value of a repeatable option, or "".
func (in instance) pick(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return in.apply(values[in.index%len(values)])
}

// Commands writes out each template for each combination of the parameters.
func (o Options) Commands(templates []string) (commands []bench.Command, err error) {
	combinations, err := o.combinations()
	if err != nil {
		return nil, err
	}
	var instances []instance
	for _, c := range combinations {
		for _, template := range templates {
			instances = append(instances, instance{len(instances), template, c})
		}
	}
	if err := o.checkCounts(len(templates), len(instances)); err != nil {
		return nil, err
	}
	shell, err := o.commonShell(instances)
	if err != nil {
		return nil, err
	}
	names := results.Names{}
	for _, in := range instances {
		c := bench.Command{Name: names.Unique(o.name(in, len(templates)))}
		if c.Line, err = parse(shell, in.line()); err != nil {
			return nil, err
		}
		if err := o.addHooks(&c, in); err != nil {
			return nil, err
		}
		commands = append(commands, c)
	}
	return commands, nil
}

// checkCounts refuses an option whose values cannot be matched with the commands.
func (o Options) checkCounts(templates, commands int) error {
	const problem = "--%s is given %d times for %d commands"
	if len(o.Names) > commands {
		return fmt.Errorf(problem, "command-name", len(o.Names), commands)
	}
	for _, h := range o.hooks(new(bench.Command)) {
		if n := len(h.values); n > 1 && n != templates && n != commands {
			return fmt.Errorf(problem, h.option, n, commands)
		}
	}
	return nil
}

// name returns the name that the user gave an instance, or else its command line.
func (o Options) name(in instance, templates int) string {
	if in.index < len(o.Names) || len(o.Names) == templates {
		return in.pick(o.Names)
	}
	words := []string{in.line()}
	for _, b := range in.combination {
		// A parameter that only a hook uses must still tell the commands apart.
		if len(o.Names) == 0 && !strings.Contains(in.template, b.placeholder()) {
			words = append(words, fmt.Sprintf("(%s=%s)", b.name, b.value))
		}
	}
	return strings.Join(words, " ")
}

// A hook is an option, with the field of a command that it sets.
type hook struct {
	option string
	values []string
	field  *cmdline.Command
}

func (o Options) hooks(c *bench.Command) []hook {
	return []hook{
		{"setup", o.Setup, &c.Setup},
		{"prepare", o.Prepare, &c.Prepare},
		{"conclude", o.Conclude, &c.Conclude},
		{"cleanup", o.Cleanup, &c.Cleanup},
	}
}

func (o Options) addHooks(c *bench.Command, in instance) (err error) {
	for _, h := range o.hooks(c) {
		text := in.pick(h.values)
		if text == "" {
			continue
		}
		if *h.field, err = parse(o.Shell, text); err != nil {
			return err
		}
	}
	return nil
}

func parse(shell, text string) (cmdline.Command, error) {
	if shell == "" || shell == noShell {
		return cmdline.Parse(text)
	}
	return cmdline.Through(shell, text)
}

// commonShell returns the shell for all commands, or "". They share one, so that no command alone pays for a shell.
func (o Options) commonShell(instances []instance) (string, error) {
	forbidden := o.NoShell || o.Shell == noShell
	if o.Shell != "" && !forbidden {
		return o.Shell, nil
	}
	for _, in := range instances {
		command, err := cmdline.Parse(in.line())
		switch {
		case err != nil:
			return "", fmt.Errorf("%w; for another shell's syntax, use --shell bash", err)
		case command.NeedsShell() && forbidden:
			return "", fmt.Errorf("`%s` needs a shell", in.line())
		case command.NeedsShell():
			return "/bin/sh", nil
		}
	}
	return "", nil
}

// combinations returns every combination of the parameters' values. Without parameters there is one, which is empty.
func (o Options) combinations() ([]combination, error) {
	combinations := []combination{nil}
	for i, parameter := range slices.Concat(o.Lists, o.Scans) {
		name, text, _ := strings.Cut(parameter, " ")
		values := splitList(text)
		if i >= len(o.Lists) {
			values = scan(text, o.Step)
		}
		if name == "" || text == "" || len(values) == 0 || len(combinations)*len(values) > maxCommands {
			const want = "a name and its values, as in `-L n 1,2,4` or `-P n 1 4`"
			return nil, fmt.Errorf("the parameter %q needs %s, for at most %d commands", parameter, want, maxCommands)
		}
		var next []combination
		// As in hyperfine, the first parameter changes fastest.
		for _, value := range values {
			for _, c := range combinations {
				next = append(next, append(slices.Clip(c), binding{name, value}))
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

// scan lists the numbers from "MIN MAX" in steps. It stops just past maxCommands, and returns nil for bad input.
func scan(bounds string, step float64) (values []string) {
	var low, high float64
	if _, err := fmt.Sscan(bounds, &low, &high); err != nil || !(step > 0) {
		return nil
	}
	// Rounding to nine places makes three steps of 0.1 equal 0.3.
	const scale = 1e9
	for i := range maxCommands + 1 {
		value := low + float64(i)*step
		if !(value <= high+step/scale) {
			break
		}
		values = append(values, strconv.FormatFloat(math.Round(value*scale)/scale, 'f', -1, 64))
	}
	return values
}
