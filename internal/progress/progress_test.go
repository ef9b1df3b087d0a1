package progress

import (
	"strings"
	"testing"
	"time"
)

func TestAStatusSaysHowLongItHasLastedAndHowLongIsLeft(t *testing.T) {
	// The durations are long, so that a slow machine cannot change the minutes.
	s := status{
		text:  "building",
		done:  2,
		total: 5,
		left:  61 * time.Minute,
		since: time.Now().Add(-30*time.Minute - time.Second),
	}
	got := s.String()
	if !strings.HasPrefix(got, "2/5 building, for 30m") || !strings.Contains(got, "about 30m") {
		t.Errorf("the status reads %q", got)
	}
}

func TestALoggedLineCannotCommandGitHubsRunner(t *testing.T) {
	var out strings.Builder
	New(&out).Log("::error::from a program's name")
	if got, want := out.String(), "\\::error::from a program's name\n"; got != want {
		t.Errorf("the log has %q, want %q", got, want)
	}
}
