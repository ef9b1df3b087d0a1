//go:build linux

package stage

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// A request is how a flag set asked for a stage.
type request struct {
	// flag is the last of the compiler's own flags that asked for the stage, or empty.
	flag string
	// arguments holds each ARG of "+name=ARG".
	arguments []string
}

func (r request) checkNoArgument() error {
	if len(r.arguments) > 0 {
		return errors.New("takes no argument")
	}
	return nil
}

// file returns the one file that the flag or the word names, or "".
func (r request) file() (string, error) {
	files := slices.Clone(r.arguments)
	if _, file, ok := strings.Cut(r.flag, "="); ok {
		files = append(files, file)
	}
	if len(files) > 1 {
		return "", errors.New("takes one file")
	}
	return cmp.Or(files...), nil
}

// withoutArguments is the create function of a stage that takes no argument and starts as the zero value of T.
// Its second type parameter is inferred, so a definition says withoutArguments[T].
func withoutArguments[T any, P interface {
	*T
	stage
}](r request) (stage, error) {
	return P(new(T)), r.checkNoArgument()
}

// anyOption returns a spelledBy function that accepts the named flags, with or without "=VALUE".
func anyOption(names ...string) func(flag string) bool {
	return func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.Contains(names, name) || slices.Contains(names, flag)
	}
}
