package results

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var storedName = regexp.MustCompile(`^\d{4}-\d\d-\d\dT[\d.]+Z-\w+\` + Extension + `$`)

// NewID names a run, so that names sort by time.
func NewID(started time.Time) string {
	return started.UTC().Format("2006-01-02T150405.000Z") + "-" + strings.ToLower(rand.Text()[:4])
}

// IsStored reports whether path has the name that a run's file is given.
func IsStored(path string) bool { return storedName.MatchString(filepath.Base(path)) }

// Latest returns the path of the newest run in dir.
func Latest(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, entry := range slices.Backward(entries) {
		if IsStored(entry.Name()) {
			return filepath.Join(dir, entry.Name()), nil
		}
	}
	return "", fmt.Errorf("no stored run in %s; make one with `optbench run`", dir)
}
