package elfinfo

import (
	"bytes"
	"debug/elf"
	"io"
)

// Loads reports whether text is among what the file at path loads into memory.
func Loads(path, text string) (bool, error) {
	f, err := elf.Open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	for _, p := range f.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		data, err := io.ReadAll(p.Open())
		if err != nil {
			return false, err
		}
		if bytes.Contains(data, []byte(text)) {
			return true, nil
		}
	}
	return false, nil
}
