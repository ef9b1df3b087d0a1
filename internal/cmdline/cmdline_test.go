package cmdline

import (
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func expandIn(t *testing.T, text string) Call {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"a.txt": "", "b.txt": ""})
	c, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	call, err := c.Expand(dir, []string{"BIN=/my bin/app", "N=1 2"})
	if err != nil {
		t.Fatal(err)
	}
	return call
}

func TestASimpleCommandNeedsNoShell(t *testing.T) {
	call := expandIn(t, `MODE=fast $BIN $N "$N" *.txt '$N' < a.txt`)
	want := []string{"/my bin/app", "1", "2", "1 2", "a.txt", "b.txt", "$N"}
	if !slices.Equal(call.Args, want) || call.Stdin != "a.txt" || !slices.Equal(call.Env, []string{"MODE=fast"}) {
		t.Errorf("got %+v", call)
	}
}

func TestAnythingMoreGetsAShell(t *testing.T) {
	for text, want := range map[string]string{
		"$BIN | wc":       `"$BIN" | wc`,
		"cp $BIN x > log": `cp "$BIN" x >log`,
		"exit 3":          "exit 3",
		"echo $(date)":    "echo $(date)",
	} {
		if got := expandIn(t, text).Args; !slices.Equal(got, []string{"/bin/sh", "-c", want}) {
			t.Errorf("%s: %q", text, got)
		}
	}
	if words := expandIn(t, "cat *.txt | $BIN").Words; !slices.Contains(words, "b.txt") {
		t.Errorf("the files of a pipeline are not among %q", words)
	}
}

func TestFlagsSplitAsInAShellAndJoinBack(t *testing.T) {
	t.Setenv("EXTRA", "-g -Wall")
	got, err := Split("-DA='x y' $EXTRA\n$(echo -lm -lz) '-Wl,-rpath,$ORIGIN' ''", t.TempDir())
	want := []string{"-DA=x y", "-g", "-Wall", "-lm", "-lz", "-Wl,-rpath,$ORIGIN", ""}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
	if again, err := Split(Join(want), ""); err != nil || !slices.Equal(again, want) {
		t.Errorf("%s reads back as %q, %v", Join(want), again, err)
	}
	for text, want := range map[string]string{"$NO_SUCH_VARIABLE": "not set", "$(echo oops >&2; false)": "oops", "'open": "cannot split"} {
		if _, err := Split(text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", text, err, want)
		}
	}
}
