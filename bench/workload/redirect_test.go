//go:build linux

package workload

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyWholePathsAreRedirected(t *testing.T) {
	// A % stands for a path that is redirected.
	for _, pattern := range []string{
		`%`, `%/a.c`, `cc -I% -I"%/inc" -isystem %`, `A=%:%:%`, `A="%"`, `-Wl,-rpath,%/lib`, `-DDIR=\"%\"`,
		`${DIR:-%}`, "\t@%/tool >%/log", `include(%/x.cmake)`, `['%']`,
		`/src2 /src.old /usr/src ./src a/src`, `"$d"/src`, `'a'/src`, `$(pwd)/src`, `"${top}"/src`, "`pwd`/src",
		`@top@/src`, `*/src`, `~/src`, `$<TARGET_FILE_DIR:app>/src`,
	} {
		text, want := strings.ReplaceAll(pattern, "%", "/src"), strings.ReplaceAll(pattern, "%", "/src/copy")
		r := Redirect("/src", "/src/copy")
		if got := r.Text(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
		if again := r.Text(want); again != want {
			t.Errorf("%s became %s, though it led to the copy already", want, again)
		}
		sed := exec.CommandContext(t.Context(), "sed", "-E", r.Sed())
		sed.Stdin = strings.NewReader(text)
		if got, err := sed.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("sed made %s of %s (%v), want %s", got, text, err, want)
		}
	}
}
