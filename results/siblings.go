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

// ReadHeader reads no more of a stored run than says what it is.
func ReadHeader(path string) (*Header, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var head []byte
	for lines, inHeader := bufio.NewReader(file), false; ; {
		line, err := lines.ReadBytes('\n')
		if inHeader && !bytes.HasPrefix(line, []byte(continuation)) {
			break
		}
		if head, inHeader = append(
			head,
			line...), inHeader ||
			bytes.HasPrefix(line, []byte("# "+runRecord+" {")); err != nil {
			break
		}
	}
	runs, err := readAll(bytes.NewReader(head), path, withoutText)
	if err != nil {
		return nil, err
	}
	return &runs[0].Header, nil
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
		if h, err := ReadHeader(path); err == nil && (h.Shard != nil || depth == 0 && IsStored(path)) {
			files = append(files, File{path, h})
		}
		return nil
	})
	slices.SortStableFunc(
		files,
		func(a, b File) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) },
	)
	return files, err
}

// Siblings gives the paths, among files, of the shards of f's run. Where one is
// missing, and a shard that completes no other run stands in its place, that
// one is given too, so that joining says what is wrong with it.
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
	for _, other := range files {
		s, key := other.Shard, other.ShardKey()
		if key == ours || s != nil && s.RunID == "" && f.Shard.RunID == "" && s.Count == f.Shard.Count &&
			!present[ours][s.Index] && len(present[key]) < s.Count {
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

func loadJoined(paths []string, keep keeping) (*Run, []byte, error) {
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
	// Of two copies of one attempt, the longer has gone further, and the first counts.
	slices.SortStableFunc(stored, func(a, b storedRun) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	joined, err := Join(runsOf(stored))
	if err != nil || stored[0].text == nil {
		return joined, nil, err
	}
	texts := make([][]byte, 2*len(joined.Shards))
	for _, s := range stored {
		if at := s.Shard.Index - 1; s.ID == joined.Shards[at].ID && texts[2*at] == nil {
			texts[2*at], texts[2*at+1] = bytes.TrimRight(s.text, "\r\n"), []byte("\n")
		}
	}
	return joined, slices.Concat(texts...), nil
}
