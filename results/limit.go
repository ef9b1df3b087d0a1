package results

import (
	"fmt"
	"io"
	"os"
)

// MaxFileSize bounds a file of results, ours or another tool's, in bytes.
const MaxFileSize = 512 << 20

var errTooLarge = fmt.Errorf(
	"larger than %d MiB, the limit for a file of results; split it, or leave out its logs",
	MaxFileSize>>20,
)

// Open opens a file of results. It refuses a file over [MaxFileSize] at once, and a pipe once that much has come
// through it.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return &limitedFile{ReadCloser: file}, nil
}

type limitedFile struct {
	io.ReadCloser
	read int
}

func (f *limitedFile) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	f.read += n
	if f.read > MaxFileSize {
		return 0, errTooLarge
	}
	return n, err
}
