//go:build linux

package stage

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/matrix"
)

// canScript reports whether a script can run a workload's training.
// A script cannot signal a server whose start command is more than one program.
func canScript(w *matrix.Workload) bool {
	return w.Serve == nil || !w.Serve.Start.NeedsShell() || !w.Serve.Stop.IsZero()
}

// trainingFunctions defines run_training, which does what [trainingRun.collect] does.
// The shell function's arguments go before the program.
func trainingFunctions(c *cell, e *export) []string {
	w := c.Workload
	body := []string{kit.Command("export", "BIN="+kit.Root+"/"+e.Images[0].Name)}
	for _, setting := range w.Env {
		if w.Variables.ForTools().Replace(setting) {
			continue
		}
		name, value, _ := strings.Cut(setting, "=")
		if secret.IsIn(name, value) {
			value = "${" + name + ":?}"
		}
		// The value may use other variables, as it would between double quotes.
		body = append(body, "export "+name+`="`+strings.ReplaceAll(secret.Hide(value), `"`, `\"`)+`"`)
	}
	if list, isSet := w.Variables.Lookup(matrix.Preload); isSet {
		body = append(body, kit.Command("export", preloadVariable+"="+e.Redirected(list)))
	}
	var folders []string
	for _, library := range e.artifact.Libraries {
		folders = append(folders, kit.Root+"/"+filepath.Dir(library))
	}
	if folders != nil {
		first := kit.Quote(strings.Join(slices.Compact(folders), ":"))
		body = append(body, "export LD_LIBRARY_PATH="+first+`"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`)
	}
	if emulator := c.Toolchain.Exec; len(emulator) > 0 {
		script := "#!/bin/sh\nexec " + kit.Join(emulator...) + ` "$0.emulated" "$@"`
		body = append(body, `mv "$BIN" "$BIN.emulated"`, kit.Join("echo", script)+` >"$BIN"`, `chmod +x "$BIN"`)
	}
	body = append(body, e.shellLines(w.Setup)...)
	body = append(body, "forget_profiles")
	for _, command := range trainingCommands(c) {
		for _, output := range w.Output.Files {
			body = append(body, kit.Command("rm", "-f", kit.Local(output)))
		}
		body = slices.Concat(body, e.shellLines(w.Prepare), e.execution(w, command))
	}
	return []string{kit.Function("run_training", body...)}
}

func (e *export) shellLines(commands []cmdline.Command) (lines []string) {
	for _, command := range commands {
		lines = append(lines, kit.Command("sh", "-c", e.Redirected(command.Script())))
	}
	return lines
}

// execution returns the lines that run one training command.
func (e *export) execution(w *matrix.Workload, command cmdline.Command) []string {
	load := e.Redirected(command.Script())
	if w.Serve == nil {
		load = preloading(w) + load
	}
	line := kit.Command("sh", "-c", load)
	if w.Stdin != "" {
		line += " <" + kit.Quote(w.Stdin)
	}
	line += " >" + kit.Quote(kit.Work+"/stdout")
	server := w.Serve
	if server == nil {
		return []string{`"$@" ` + line}
	}
	start, ready, stop := server.Start.Script(), server.Ready.Script(), server.Stop.Script()
	if !server.Start.NeedsShell() {
		start = "exec env " + start
	}
	if server.Ready.IsZero() {
		ready = `bash -c ': </dev/tcp/127.0.0.1/$PORT'`
	}
	if server.Stop.IsZero() {
		stop = "kill -" + strconv.Itoa(int(server.Signal)) + ` "$SERVER"`
	}
	return []string{
		kit.Command("start_server", preloading(w)+e.Redirected(start), e.Redirected(ready), kit.Var("@")),
		line,
		kit.Command("stop_server", e.Redirected(stop)),
	}
}

// preloadVariable holds the flag set's LD_PRELOAD, which only the commands that run the program may get.
const preloadVariable = "SHIP_PRELOAD"

// preloading returns the start of a command that runs the program.
func preloading(w *matrix.Workload) string {
	if _, isSet := w.Variables.Lookup(matrix.Preload); !isSet {
		return ""
	}
	return "export " + matrix.Preload + `="$` + preloadVariable + `"; `
}
