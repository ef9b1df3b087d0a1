package git

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A pointer is what a commit holds in place of a file of Git LFS.
type pointer struct {
	// oid is the SHA-256 of the contents.
	oid  string
	size int64
	// extended says that extensions of LFS have rewritten the contents that it stands for.
	extended bool
}

// pointerLimit is the size that every pointer is below.
const pointerLimit = 1024

var pointerText = regexp.MustCompile(`^version https://\S+/spec/v1\r?\n` +
	`(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$`)

func parsePointer(text string) (pointer, bool) {
	match := pointerText.FindStringSubmatch(text)
	if match == nil {
		return pointer{}, false
	}
	size, err := strconv.ParseInt(match[2], 10, 64)
	return pointer{oid: match[1], size: size, extended: strings.Contains(text, "\next-")}, err == nil
}

// String returns the text that LFS commits, which for an empty file is empty.
func (p pointer) String() string {
	if p.size == 0 {
		return ""
	}
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.oid, p.size)
}

// holdsPointer reports whether a file is a pointer, and not the contents.
func holdsPointer(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() >= pointerLimit {
		return false
	}
	text, _ := os.ReadFile(path)
	return pointerText.Match(text)
}

// pointerTo makes the pointer that stands for a file's contents.
func pointerTo(path string) (pointer, error) {
	file, err := os.Open(path)
	if err != nil {
		return pointer{}, err
	}
	defer file.Close()
	digest := sha256.New()
	size, err := io.Copy(digest, file)
	return pointer{oid: hex.EncodeToString(digest.Sum(nil)), size: size}, err
}

// trackedByLFS picks the files that the attributes give to LFS. The options are check-attr's.
func trackedByLFS(ctx context.Context, c command, files []string, options ...string) (map[string]bool, error) {
	tracked := map[string]bool{}
	if len(files) == 0 {
		return tracked, nil
	}
	args := append([]string{"check-attr", "--stdin", "-z", "filter"}, options...)
	out, err := c.reading(nameList(files)).run(ctx, args...)
	// Each answer is a path, the attribute and its value, which may be empty.
	for answer := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(answer) == 3 && answer[2] == "lfs" {
			tracked[answer[0]] = true
		}
	}
	return tracked, err
}
