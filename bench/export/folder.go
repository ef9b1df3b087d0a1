//go:build linux

package export

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// manifestName is the file that lists what an export wrote.
const manifestName = ".exported.json"

// A manifest holds the SHA-256 of each file, by its path in the folder.
type manifest map[string]string

// A Folder is where an export goes. It may hold other files, and an earlier export. A file is replaced only if an
// export wrote it and nobody has changed it since.
type Folder struct {
	// Dir is as the user named it.
	Dir      string
	absolute string
	earlier  manifest
}

// ErrOccupied is the error of a file that is in an export's way.
var ErrOccupied = errors.New("export replaces only its own files; move it away, or name another folder")

// OpenFolder checks a folder for the obstacles that can be found before anything is built. It changes nothing.
func OpenFolder(dir string) (*Folder, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: dir, absolute: absolute}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	path := filepath.Join(dir, manifestName)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err == nil && json.Unmarshal(text, &f.earlier) != nil {
		return nil, fmt.Errorf("%s is no list of exported files: %w", path, ErrOccupied)
	}
	maps.DeleteFunc(f.earlier, func(name, _ string) bool { return !filepath.IsLocal(name) })
	return f, f.checkFree(scriptName)
}

// Paths lists what an earlier export left, which must not be copied as part of a workload.
func (f *Folder) Paths() []string {
	paths := []string{filepath.Join(f.Dir, manifestName)}
	tops := map[string]bool{manifestName: true}
	for name := range f.earlier {
		paths = append(paths, filepath.Join(f.Dir, name))
		for filepath.Dir(name) != "." {
			name = filepath.Dir(name)
		}
		tops[name] = true
	}
	entries, _ := os.ReadDir(f.Dir)
	if f.earlier != nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !tops[e.Name()] }) {
		return []string{f.Dir}
	}
	return paths
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// checkFree makes sure that a file may be written or removed.
func (f *Folder) checkFree(name string) error {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(f.Dir, dir)); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is in the way: %w", filepath.Join(f.Dir, dir), ErrOccupied)
		}
	}
	path := filepath.Join(f.Dir, name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case f.earlier[name] == "" || !info.Mode().IsRegular():
		return fmt.Errorf("%s is in the way: %w", path, ErrOccupied)
	}
	data, err := os.ReadFile(path)
	if err == nil && digest(data) != f.earlier[name] {
		err = fmt.Errorf("%s has been changed since it was exported: %w", path, ErrOccupied)
	}
	return err
}

// install puts the files of a kit in place of the earlier export's. If one is in the way, it changes nothing.
func (f *Folder) install(kitDir string) error {
	files := manifest{}
	err := fs.WalkDir(os.DirFS(kitDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(kitDir, name))
		files[name] = digest(data)
		return errors.Join(err, f.checkFree(name))
	})
	if err != nil {
		return err
	}
	f.removeEarlier()
	// The manifest is written first, so that the files of an interrupted export can be replaced.
	text, err := json.MarshalIndent(files, "", "  ")
	if err := errors.Join(err, os.MkdirAll(f.Dir, 0o777)); err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(f.Dir, manifestName), append(text, '\n'), 0o666); err != nil {
		return err
	}
	f.earlier = files
	return os.CopyFS(f.Dir, os.DirFS(kitDir))
}

// removeEarlier removes the earlier export's files that are unchanged, and the folders that this leaves empty.
func (f *Folder) removeEarlier() {
	for name := range f.earlier {
		if f.checkFree(name) != nil {
			continue
		}
		// A file that stays is reported when it is to be written again.
		for name != "." && os.Remove(filepath.Join(f.Dir, name)) == nil {
			name = filepath.Dir(name)
		}
	}
}
