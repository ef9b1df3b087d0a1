package kit

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellGetsTheWordsOfACommandUnchanged(t *testing.T) {
	words := []string{
		"",
		"a b",
		"it's",
		`"$HOME"`,
		"`id`",
		"*",
		"line\nbreak",
		strings.Repeat("x", width),
		"-Wl,-z,now",
	}
	command := Command(append([]string{"printf", "<%s>", Work + "/a b"}, words...)...)
	got, err := exec.Command("sh", "-c", "work='my work'\n"+command).Output()
	want := "<my work/a b><" + strings.Join(words, "><") + ">"
	if err != nil || string(got) != want {
		t.Errorf("%s printed %q, %v; want %q", command, got, err, want)
	}
	if !strings.Contains(command, "\\\n") {
		t.Errorf("a long command is on one line: %s", command)
	}
}

func TestNoTextEscapesFromAComment(t *testing.T) {
	if got := Comment("a\nexit 1", "in "+Root); got != "# a exit 1\n# in $SHIP_ROOT\n" {
		t.Errorf("the comment is %q", got)
	}
}
