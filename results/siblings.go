package results

import (
	"bufio"
	"bytes"
	"cmp"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// ReadHeader reads only the header of a stored run.
func ReadHeader(path string) (*Header, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	runs, err := readAll(bytes.NewReader(headOf(bufio.NewReader(file))), path, withoutText)
	if err != nil {
		return nil, err
	}
	return &runs[0].Header, nil
}

// headOf returns a file's text up to the end of its first run record. If reading
// fails, it returns the text so far, which the parser then finds incomplete.
func headOf(file *bufio.Reader) (head []byte) {
	inRecord := false
	for {
		line, err := file.ReadBytes('\n')
		if inRecord && !bytes.HasPrefix(line, []byte(continuation)) {
			return head
		}
		head = append(head, line...)
		if err != nil {
			return head
		}
		inRecord = inRecord || bytes.HasPrefix(line, []byte("# "+runRecord+" {"))
	}
}

// A File is a stored run that has not been read beyond its header.
type File struct {
	Path string
	*Header
}

// Files lists the runs in dir, and the shards in the folders beneath it, where
// CI systems put the artifacts of each job. The oldest comes first. A file
// that was killed before its header was whole holds nothing, and is left out.
func Files(dir string) (files []File, err error) {
	const deepest = 3
	// The slash follows a link to the folder.
	root := filepath.Clean(dir) + "/"
	err = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(root, path)
		depth := strings.Count(relative, "/")
		switch {
		case path == root:
			return err
		case d.IsDir() && (err != nil || depth >= deepest || strings.HasPrefix(d.Name(), ".")):
			return fs.SkipDir
		case d.IsDir() || filepath.Ext(path) != Extension:
			return nil
		}
		isOwnRun := depth == 0 && IsStored(path)
		if h, err := ReadHeader(path); err == nil && (isOwnRun || h.Shard != nil) {
			files = append(files, File{path, h})
		}
		return nil
	})
	slices.SortStableFunc(files, func(a, b File) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID))
	})
	return files, err
}

// Siblings returns the paths, among files, of the shards of f's run. If a shard is missing and a shard of another
// incomplete run has its index, that path is returned too, so that joining says what is wrong with it.
func Siblings(files []File, f File) (paths []string) {
	if f.Shard == nil {
		return []string{f.Path}
	}
	present := map[string]map[int]bool{}
	for _, other := range files {
		if key := other.ShardKey(); key != "" {
			if present[key] == nil {
				present[key] = map[int]bool{}
			}
			present[key][other.Shard.Index] = true
		}
	}
	ours := f.ShardKey()
	standsIn := func(other File) bool {
		s := other.Shard
		if s == nil || s.RunID != "" || f.Shard.RunID != "" || s.Count != f.Shard.Count {
			return false
		}
		fillsGap := !present[ours][s.Index]
		isStray := len(present[other.ShardKey()]) < s.Count
		return fillsGap && isStray
	}
	for _, other := range files {
		if other.ShardKey() == ours || standsIn(other) {
			paths = append(paths, other.Path)
		}
	}
	return paths
}

// LoadJoined reads one run, or the shards of one. It also returns the text of
// the files that count, one after another, which [Parse] reads as the same run.
func LoadJoined(paths []string) (*Run, []byte, error) { return loadJoined(paths, withText) }

// ReadJoined is [LoadJoined] without the text, and so in a fraction of the memory.
func ReadJoined(paths []string) (*Run, error) {
	run, _, err := loadJoined(paths, withoutText)
	return run, err
}

func loadJoined(paths []string, keep textMode) (*Run, []byte, error) {
	files := make([][]storedRun, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() (err error) {
			files[i], err = readPath(path, keep)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	runs := slices.Concat(files...)
	if len(runs) == 1 && runs[0].Shard == nil {
		return runs[0].Run, runs[0].text, nil
	}
	return joinStored(runs)
}

func joinStored(stored []storedRun) (*Run, []byte, error) {
	// Join takes the first of two copies of one attempt, so the longer copy, which has gone further, comes first.
	slices.SortStableFunc(stored, func(a, b storedRun) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	joined, err := Join(runsOf(stored))
	if err != nil || stored[0].text == nil {
		return joined, nil, err
	}
	texts := make([][]byte, len(joined.Shards))
	for _, s := range stored {
		at := s.Shard.Index - 1
		if s.ID == joined.Shards[at].ID && texts[at] == nil {
			texts[at] = bytes.TrimRight(s.text, "\r\n")
		}
	}
	var pieces [][]byte
	for _, text := range texts {
		if text != nil {
			pieces = append(pieces, text, []byte("\n"))
		}
	}
	return joined, slices.Concat(pieces...), nil
}
