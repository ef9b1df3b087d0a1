//go:build linux

package toolchain

import (
	"context"
	"regexp"
	"slices"
)

var gccSetting = regexp.MustCompile(
	`(?m)^  (--param=[\w-]+=|-[fm][\w+-]+=?)(?:[\[<]\S*)?[ \t]+(\[(?:en|dis)abled\]|[^\s\[]+)[ \t]*$`,
)

// Settings asks gcc how each of its optimisations and parameters stands under
// flags. It gives, by the option's name, the flag that would set it so.
func (t *Toolchain) Settings(ctx context.Context, flags []string) (map[string]string, error) {
	text, err := Ask(
		ctx,
		"",
		Environment(),
		slices.Concat(
			[]string{t.Driver},
			flags,
			[]string{"-c", "-Q", "--help=optimizers", "--help=params", "--help=target", "--help=common"},
		)...)
	settings := map[string]string{}
	for _, m := range gccSetting.FindAllStringSubmatch(text, -1) {
		switch name, value := m[1], m[2]; {
		case name[len(name)-1] == '=':
			settings[name] = name + value
		case value == "[enabled]":
			settings[name] = name
		case value == "[disabled]" && len(name) > 5 && name[2:5] == "no-":
			settings[name] = name[:2] + name[5:]
		case value == "[disabled]":
			settings[name] = name[:2] + "no-" + name[2:]
		}
	}
	return settings, err
}
