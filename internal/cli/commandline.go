package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optbench/optbench/internal/cmdline"
)

// incidental names the flags that say where and how a command ran, not what it asked.
var incidental = []string{"output", "format", "results", "cache", "jobs", "seed", "pin"}

// allExcept returns a test that is true of any name outside the lists.
func allExcept(lists ...[]string) func(name string) bool {
	names := slices.Concat(lists...)
	return func(name string) bool { return !slices.Contains(names, name) }
}

// commandLine spells a command with the wanted flags that cmd was given. The value of --base is replaced by the
// commit base, because a branch moves on.
func commandLine(cmd *cobra.Command, name string, args []string, base string, wanted func(flag string) bool) string {
	return cmdline.Join(commandWords(cmd, name, args, base, wanted))
}

func commandWords(cmd *cobra.Command, name string, args []string, base string, wanted func(flag string) bool) []string {
	words := append([]string{"optbench", name}, args...)
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if !wanted(f.Name) {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		} else if f.Name == "base" {
			values[0] = base
		}
		for _, value := range values {
			if f.NoOptDefVal != "" {
				words = append(words, strings.TrimSuffix("--"+f.Name+"="+value, "="+f.NoOptDefVal))
			} else {
				words = append(words, "--"+f.Name, value)
			}
		}
	})
	return words
}

// joinParameters makes one value of the several that -L and -P take, which the
// flag parser cannot.
func joinParameters(args []string) (joined []string) {
	counts := map[string]int{"-L": 2, "--parameter-list": 2, "-P": 3, "--parameter-scan": 3}
	for i := 0; i < len(args); i++ {
		joined = append(joined, args[i])
		if n := counts[args[i]]; n > 0 && args[0] == "time" && i+n < len(args) {
			joined = append(joined, strings.Join(args[i+1:i+1+n], " "))
			i += n
		}
	}
	return joined
}
