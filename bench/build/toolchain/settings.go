//go:build linux

package toolchain

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Option is one of gcc's options, with the setting that it has under some flags.
type Option struct {
	// Name is such as "-ftree-pre", "-fira-region=" or "--param=max-unroll-times=".
	Name string
	// Value is the setting of an option whose name ends in "=". On is the setting of any other option.
	Value string
	On    bool
	// Choices lists the words that it takes, if it takes words.
	Choices []string
	// Least and Most bound the numbers that it takes, unless both are 0.
	Least, Most int
}

// HasValue reports whether the option takes a value.
func (o Option) HasValue() bool { return strings.HasSuffix(o.Name, "=") }

// Switched returns the flag that turns an option without a value on or off.
func (o Option) Switched(on bool) string {
	prefix, rest := o.Name[:2], o.Name[2:]
	if on {
		return o.Name
	}
	if opposite, isNegative := strings.CutPrefix(rest, "no-"); isNegative {
		return prefix + opposite
	}
	return prefix + "no-" + rest
}

// Flag returns the flag that gives the option its present setting.
func (o Option) Flag() string {
	if o.HasValue() {
		return o.Name + o.Value
	}
	return o.Switched(o.On)
}

// An OptionClass is what gcc's --help takes.
type OptionClass string

// The classes.
const (
	Optimisers OptionClass = "optimizers"
	Parameters OptionClass = "params"
	Target     OptionClass = "target"
	Common     OptionClass = "common"
)

var gccOption = regexp.MustCompile(
	`(?m)^  (--param=[\w-]+=|-[fm][\w+-]+=?)([\[<]\S*)?[ \t]+(\[(?:en|dis)abled\]|[^\s\[]+)[ \t]*$`,
)

// Options asks gcc for the settings that its options of some classes have under flags. An option is left out
// if gcc does not print its setting.
func (t *Toolchain) Options(ctx context.Context, flags []string, classes ...OptionClass) ([]Option, error) {
	args := slices.Concat([]string{t.Driver}, flags, []string{"-c", "-o", os.DevNull, "-Q"})
	for _, class := range classes {
		args = append(args, "--help="+string(class))
	}
	text, err := Query(ctx, args...)
	var options []Option
	for _, m := range gccOption.FindAllStringSubmatch(text, -1) {
		o := Option{Name: m[1]}
		domain, value := m[2], m[3]
		switch {
		case o.HasValue():
			o.Value = value
		case value == "[enabled]":
			o.On = true
		case value != "[disabled]":
			continue
		}
		if choices, ok := strings.CutPrefix(domain, "["); ok {
			o.Choices = strings.Split(strings.TrimSuffix(choices, "]"), "|")
		} else if least, most, ok := strings.Cut(strings.Trim(domain, "<>"), ","); ok {
			o.Least, _ = strconv.Atoi(least)
			o.Most, _ = strconv.Atoi(most)
		}
		options = append(options, o)
	}
	return options, err
}

// Settings maps the name of each of gcc's options to the [Option.Flag] that it has under flags.
func (t *Toolchain) Settings(ctx context.Context, flags []string) (map[string]string, error) {
	options, err := t.Options(ctx, flags, Optimisers, Parameters, Target, Common)
	settings := map[string]string{}
	for _, o := range options {
		settings[o.Name] = o.Flag()
	}
	return settings, err
}

var llvmOption = regexp.MustCompile(`(?m)^\s+--?([\w-]+)[ =]`)

// LLVMOptions asks clang for the names of the options that it takes after -mllvm.
func (t *Toolchain) LLVMOptions(ctx context.Context) (map[string]bool, error) {
	text, err := t.Once("LLVM's options", func() (string, error) {
		return Query(ctx, t.Driver, "-fsyntax-only", "-xc", os.DevNull, "-mllvm", "--help-list-hidden")
	})
	names := map[string]bool{}
	for _, m := range llvmOption.FindAllStringSubmatch(text, -1) {
		names[m[1]] = true
	}
	return names, err
}
