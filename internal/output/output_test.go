package output

import (
	"os"
	"testing"
)

func TestAnInputIsSparedUnderAnyName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{
		os.WriteFile("input.txt", []byte("data"), 0o666),
		os.WriteFile("report.txt", []byte("data"), 0o666),
		os.Symlink("input.txt", "soft.txt"),
		os.Link("input.txt", "hard.txt"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for file, wantRefusal := range map[string]bool{
		"input.txt": true, "soft.txt": true, "hard.txt": true, "new/../input.txt": true,
		"report.txt": false, "new.txt": false,
	} {
		targets := Targets{Files: []string{file}}
		if err := targets.Spare("input.txt"); (err != nil) != wantRefusal {
			t.Errorf("-o %s: got %v, want a refusal: %v", file, err, wantRefusal)
		}
	}
}

func TestNoFileIsReplacedUnlessAllCanBeWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("report.md", []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	err := replaceFiles(map[string][]byte{"report.md": []byte("new"), "missing/chart.svg": []byte("new")})
	text, _ := os.ReadFile("report.md")
	entries, _ := os.ReadDir(".")
	if err == nil || string(text) != "old" || len(entries) != 1 {
		t.Errorf("got %v, the report %q and the files %v; want an error, and only the old report", err, text, entries)
	}
}
