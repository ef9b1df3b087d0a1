//go:build linux

package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// Absent is the digest of a file that is not there.
	Absent Key = "absent"
	// notRegular is the digest of a folder, a device or a pipe.
	notRegular Key = "not a file"

	// settling is longer than any file system's clock tick. A file that
	// changed more recently could change again without its times moving.
	settling = 3 * time.Second
	// largeFile is the size from which a digest is worth keeping between runs.
	largeFile = 1 << 20
)

// digests maps a file's signature to its Key. Every store of the process shares it, because a compiler with its
// libraries is hundreds of megabytes.
var digests sync.Map

// Digest returns the digest of a file's content. It remembers digests, and reads a file again if its inode or its
// change time differs. Tools can restore a file's modification time, but not its change time.
func (s *Store) Digest(path string) (Key, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return Absent, nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return notRegular, nil
	}
	stat := info.Sys().(*syscall.Stat_t)
	if time.Since(time.Unix(stat.Ctim.Unix())) < settling {
		return hashFile(path)
	}
	// The host is part of the signature, because hosts that were made from one image may agree in all the rest.
	signature := fmt.Sprint(s.host, path, stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim)
	if known, ok := digests.Load(signature); ok {
		return known.(Key), nil
	}
	var digest Key
	if info.Size() < largeFile {
		digest, err = hashFile(path)
	} else {
		digest, err = s.hashOnce(path, NewKey("digest", signature))
	}
	if err == nil {
		digests.Store(signature, digest)
	}
	return digest, err
}

// hashOnce hashes a file, unless the store holds its digest under the signature.
func (s *Store) hashOnce(path string, signature Key) (Key, error) {
	if e, ok := Get[Key](s, signature); ok {
		return e.Facts, nil
	}
	digest, err := hashFile(path)
	if err == nil {
		_, err = Put(s, signature, digest, nil)
	}
	return digest, err
}

func hashFile(path string) (Key, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return Key(hex.EncodeToString(h.Sum(nil))), err
}
