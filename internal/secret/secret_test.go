package secret

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// TestMain sets the variables before any test runs, because the package reads the environment once.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"SHORT_TOKEN": "made-up-value",
		"LONG_TOKEN":  "made-up-value-and-more",
		"SLASHED_KEY": "first-half/second-half",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestASecretIsKnownByItsNameOrByAPasswordInItsURL(t *testing.T) {
	secrets := []string{"API_KEY=12345678", "db_password=12345678", "PROXY=http://me:word@example.invalid"}
	others := []string{"MONKEY=12345678", "USE_TOKEN=true", "PROXY=http://example.invalid", "KEY_DIR=" + t.TempDir()}
	if got := Among(slices.Concat(secrets, others)); !slices.Equal(got, secrets) {
		t.Errorf("got %q, want %q", got, secrets)
	}
}

func TestASecretThatStartsWithAnotherIsHiddenWhole(t *testing.T) {
	if got := Hide("made-up-value-and-more, made-up-value"); got != "$LONG_TOKEN, $SHORT_TOKEN" {
		t.Errorf("got %q", got)
	}
}

func TestASecretThatALineSetsIsHidden(t *testing.T) {
	for line, want := range map[string]string{
		"MY_TOKEN='only in this line' run": "MY_TOKEN='$MY_TOKEN' run",
		"MY_TOKEN=made-up-value run":       "MY_TOKEN=$SHORT_TOKEN run",
		"MY_TOKEN=$FROM_ELSEWHERE run":     "MY_TOKEN=$FROM_ELSEWHERE run",
	} {
		if got := HideSettings(line); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPathThatEndsWithinASecretIsConcealedAndRevealed(t *testing.T) {
	const path = "/data/first-half"
	concealed := Conceal(path)
	if strings.Contains(concealed, "first-half") || Reveal(concealed) != path {
		t.Errorf("concealed as %q, and revealed as %q", concealed, Reveal(concealed))
	}
}
