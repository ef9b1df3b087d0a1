package importers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// hasKey recognises JSON in which one of keys holds a list or an object. A
// counter or a command may be called the same, but holds neither.
func hasKey(keys string) func([]byte) bool {
	key := regexp.MustCompile(`"(` + keys + `)"\s*:\s*[\[{]`)
	return func(head []byte) bool {
		object := jsonStart.FindIndex(head)
		return object != nil && key.Match(head[object[0]:])
	}
}

var jsonStart = regexp.MustCompile(`(?m)^\s*\{`)

// readJSON reads the one JSON object of a text, which may stand amid a log.
func readJSON[T any](r io.Reader) (value T, err error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return value, err
	}
	return decodeJSON[T](text)
}

// decodeJSON is readJSON for text that has been read.
func decodeJSON[T any](text []byte) (T, error) {
	value, end, err := nextJSON[T](text, 0)
	if err == nil && jsonStart.Match(text[end:]) {
		err = errorAt(text, end, errors.New("a second report follows this one; keep each in a file of its own"))
	}
	return value, err
}

// nextJSON decodes the first JSON object after an offset, and gives the offset of its end.
func nextJSON[T any](text []byte, start int) (value T, end int, err error) {
	if at := jsonStart.FindIndex(text[start:]); at != nil {
		start += at[0]
	}
	decoder := json.NewDecoder(bytes.NewReader(text[start:]))
	if err = decoder.Decode(&value); err == nil {
		return value, start + int(decoder.InputOffset()), nil
	}
	end = len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		end = start + int(syntax.Offset)
	} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		end, err = start+int(kind.Offset), fmt.Errorf("%s cannot be a %s", kind.Field, kind.Value)
	}
	return value, end, errorAt(text, end, err)
}

// errorAt places an error on the line that holds an offset.
func errorAt(text []byte, offset int, err error) error {
	return &lineError{1 + bytes.Count(text[:min(len(text), offset)], []byte("\n")), err}
}
