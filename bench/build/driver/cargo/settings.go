//go:build linux

package cargo

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/internal/secret"
)

var (
	// cargoCall matches a command that starts with cargo. Its group is the rest.
	cargoCall = regexp.MustCompile(`^cargo (.*)$`)
	// targetFlags matches a configuration that has rustflags for some target.
	targetFlags = regexp.MustCompile(`(?m)^\s*\[target\.[^\n]*\n([^\[\n][^\n]*\n|\n)*?\s*rustflags\b`)
	// ownLTO and ownStripping match the keys of a profile that turn on LTO and remove the symbols.
	ownLTO       = regexp.MustCompile(`(?m)^\s*lto\s*=\s*(true|.fat|.thin)`)
	ownStripping = regexp.MustCompile(`(?m)^\s*strip\s*=\s*(true|.symbols)`)
)

// settings expresses a recipe as a file of cargo's own configuration, or returns nil if that is not possible.
func (d *Driver) settings(ctx context.Context, e *driver.Export, r driver.Recipe) []kit.Settings {
	call := cargoCall.FindStringSubmatch(secret.Hide(d.cell.Workload.Build.Script()))
	edits := editsOf(d.cell, r)
	flags := e.Portable(ctx, edits.added)
	hasSecret := slices.ContainsFunc(flags, func(flag string) bool { return secret.Hide(flag) != flag })
	if call == nil || hasSecret || len(d.measuredSettings()) > 0 {
		return nil
	}
	// Changing any other key of cargo's profile would rename all symbols, and a PGO profile would no longer fit. So
	// stripping is undone by a flag. No flag undoes the project's own LTO, so no file can be written in that case.
	if edits.dropped.Occur([]string{FatLTO}) && d.mentions(ownLTO) {
		return nil
	}
	if edits.keepsSymbols && d.mentions(ownStripping) {
		flags = append(flags, stripDebugInfo)
	}
	// cargo joins rustflags of the same table, but ignores build.rustflags once a target has rustflags.
	table := "build"
	if d.mentions(targetFlags) {
		table = "target.'cfg(all())'"
	}
	text := func(dir string) string {
		var text strings.Builder
		for _, name := range d.profiles() {
			if name != "dev" && edits.lto != "" {
				fmt.Fprintf(&text, "\n[profile.%s]\nlto = %q\n", name, edits.lto)
			}
		}
		fmt.Fprintf(&text, "\n[%s]\nrustflags = [\n", table)
		for _, flag := range flags {
			flag = strings.NewReplacer(kit.Profiles, dir+"/"+kit.ProfilesDir, kit.Root, ".").Replace(flag)
			fmt.Fprintf(&text, "    %s,\n", strconv.Quote(flag))
		}
		return text.String() + "]\n"
	}
	use := func(path string) []string { return []string{kit.Join("cargo", "--config", path) + " " + call[1]} }
	return []kit.Settings{{System: "cargo", File: "config.toml", Text: text, Use: use}}
}

// mentions reports whether the project's manifest or configuration matches a pattern.
func (d *Driver) mentions(pattern *regexp.Regexp) bool { return pattern.MatchString(d.ownSettings()) }

// ownSettings returns the text of the project's manifest and configuration.
func (d *Driver) ownSettings() string {
	var texts []string
	for _, name := range append([]string{manifestName}, configurationNames...) {
		// The project need not have them all.
		text, _ := os.ReadFile(d.cell.Path(name))
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "\n")
}
