package profile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Site is a place in a function. Function is empty outside the binary.
type Site struct {
	Function string
	Offset   uint64
}

// An Edge counts the times that control passed from one site to another, by a
// jump, a call or falling through.
type Edge struct {
	From, To Site
	Count    uint64
}

// ParseFdata reads the edges of a BOLT profile. Functions get their names in
// the symbol table, without the "/1" by which BOLT tells local ones apart.
func ParseFdata(text string) ([]Edge, error) {
	var edges []Edge
	number := 0
	for line := range strings.Lines(text) {
		number++
		words := fdataWords(line)
		switch {
		case len(words) == 0, words[0] == "boltedcollection":
			continue
		case words[0] == "no_lbr":
			return nil, errors.New("the BOLT profile has only sampled addresses, and no edges")
		case words[0] == "3", words[0] == "4", words[0] == "5":
			// These kinds are memory accesses.
			continue
		case len(words) != 8:
			return nil, fmt.Errorf("line %d of the BOLT profile has %d fields, not 8", number, len(words))
		}
		from, errFrom := fdataSite(words[0:3])
		to, errTo := fdataSite(words[3:6])
		count, errCount := strconv.ParseUint(words[7], 10, 64)
		if err := errors.Join(errFrom, errTo, errCount); err != nil {
			return nil, fmt.Errorf("line %d of the BOLT profile: %w", number, err)
		}
		if count > 0 {
			edges = append(edges, Edge{from, to, count})
		}
	}
	return edges, nil
}

func fdataSite(words []string) (Site, error) {
	offset, err := strconv.ParseUint(words[2], 16, 64)
	if words[0] == "0" {
		return Site{}, err
	}
	name, _, _ := strings.Cut(words[1], "/")
	return Site{name, offset}, err
}

// fdataWords splits a line at the spaces that no backslash escapes.
func fdataWords(line string) (words []string) {
	if !strings.Contains(line, `\`) {
		return strings.Fields(line)
	}
	var word []byte
	line = strings.TrimSuffix(line, "\n")
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == ' ':
			words, word = append(words, string(word)), word[:0]
			continue
		case line[i] == '\\' && i+1 < len(line):
			i++
		}
		word = append(word, line[i])
	}
	return append(words, string(word))
}
