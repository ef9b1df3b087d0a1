package matrix

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Text pasted from a web page often has no-break spaces, which look like plain ones.
const (
	noBreakSpace        = "\u00a0"
	noBreakSpaceProblem = "a no-break space (U+00A0) stands here; type a plain one"
)

// readRoot parses a matrix file, and returns its top node with a new decoder.
func readRoot(path string) (node, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return node{}, fmt.Errorf("%s does not exist; `optbench init` writes a first matrix", path)
	}
	if err != nil {
		return node{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return node{}, err
	}
	root, problem := parseDocument(data)
	if problem != nil {
		return node{}, &Error{path, []Problem{*problem}}
	}
	return node{Node: root, d: new(decoder)}, nil
}

// parseDocument returns the one YAML document in data that is not empty, if it is within the limits on size.
func parseDocument(data []byte) (*yaml.Node, *Problem) {
	if len(data) > maxFileSize {
		return nil, &Problem{Message: fmt.Sprintf("a matrix may hold at most %d MiB", maxFileSize>>20)}
	}
	if leastValues(data) > maxValues {
		return nil, &Problem{Message: fmt.Sprintf("a matrix may hold at most %d values", maxValues)}
	}
	var root *yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, explainSyntax(data, err)
		}
		if document.Content[0].Tag == "!!null" {
			continue
		}
		if root != nil {
			return nil, &Problem{document.Line, "a second YAML document starts here; a matrix is one"}
		}
		root = document.Content[0]
	}
	if root == nil {
		return nil, &Problem{Message: "the file is empty; `optbench init` writes a first matrix"}
	}
	if excess := bulkOf(root).excess(); excess != "" {
		return nil, &Problem{Message: excess}
	}
	return root, nil
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// syntaxRemedies holds advice for the YAML library's errors, which have no types to tell them apart.
var syntaxRemedies = []struct{ symptom, remedy string }{
	{"cannot start any token", "indent with spaces, not tabs, and quote a value that starts with @ or %"},
	{"tab character", "indent with spaces"},
	{"alphabetic or numeric", `quote a value that starts with * or &, as in "*.c"`},
	{"mapping values are not", `check the indentation, and quote a value that holds ": "`},
	{"UTF-8", "save the file as UTF-8"},
}

// explainSyntax turns the YAML library's error about data into a problem with a line and a remedy.
func explainSyntax(data []byte, err error) *Problem {
	if bytes.HasPrefix(data, []byte("```")) {
		return &Problem{1, "remove the ``` lines around the matrix"}
	}
	if before, _, found := bytes.Cut(data, []byte(noBreakSpace)); found {
		return &Problem{1 + bytes.Count(before, []byte("\n")), noBreakSpaceProblem}
	}
	p := &Problem{Message: err.Error()}
	if match := yamlError.FindStringSubmatch(p.Message); match != nil {
		p.Line, _ = strconv.Atoi(match[1])
		p.Message = p.Message[len(match[0]):]
	}
	for _, known := range syntaxRemedies {
		if strings.Contains(p.Message, known.symptom) {
			p.Message += "; " + known.remedy
			break
		}
	}
	return p
}
