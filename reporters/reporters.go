// Package reporters writes a report in each format. It formats, and never computes.
package reporters

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/results"
)

// A Document is what a command has to say. Each kind has a file here.
type Document interface {
	title() string
	// compose lays it out for people.
	compose(p page)
	writeJSON(w io.Writer) error
	// records returns its lines of CSV, the header first.
	records() [][]string
}

// Style is how a document is written, where a format has a choice.
type Style struct {
	Color bool
	// Attach, unless nil, keeps a chart in a file of its own, and returns that
	// file's path from the document. No two charts have the same name.
	Attach func(name string, svg []byte) (path string)
}

// A Format is a way to write documents.
type Format struct {
	Name, Extension string
	// Write needs a document that the format fits.
	Write func(io.Writer, Document, Style) error
	// fits is nil for a format that takes any document.
	fits func(Document) bool
}

var formats = []Format{
	{"table", ".txt", writeTerminal, nil},
	{"markdown", ".md", writeMarkdown, nil},
	{"json", ".json", writeJSON, nil},
	{"csv", ".csv", writeCSV, nil},
	{"html", ".html", writeHTML, nil},
	{"svg", ".svg", writeSVG, is[illustrated]},
	{"junit", ".xml", writeJUnit, is[tested]},
	{"benchfmt", results.Extension, writeBenchfmt, is[sampled]},
}

func writeJSON(w io.Writer, d Document, _ Style) error { return d.writeJSON(w) }

func writeCSV(w io.Writer, d Document, _ Style) error { return csv.NewWriter(w).WriteAll(d.records()) }

func writeBenchfmt(w io.Writer, d Document, _ Style) error { return d.(sampled).writeSamples(w) }

func is[T any](d Document) bool {
	_, ok := d.(T)
	return ok
}

// Check returns an error if the format cannot write documents of d's type. d may be a zero value.
func (f Format) Check(d Document) error {
	if f.fits != nil && !f.fits(d) {
		return fmt.Errorf("this command has nothing to write as %s", f.Name)
	}
	return nil
}

// Names lists the formats. The first is the default.
func Names() (names []string) {
	for _, f := range formats {
		names = append(names, f.Name)
	}
	return names
}

// Named finds a format by its name.
func Named(name string) (Format, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return formats[i], nil
	}
	return Format{}, errors.New(suggest.Unknown("format", name, Names()))
}

// ForFile finds a format by a file's extension.
func ForFile(path string) (Format, error) {
	var extensions []string
	for _, f := range formats {
		if ext := strings.ToLower(filepath.Ext(path)); ext == f.Extension || ext == "."+f.Name {
			return f, nil
		}
		extensions = append(extensions, f.Extension)
	}
	known := strings.Join(extensions, " ")
	return Format{}, fmt.Errorf("%s: the extension picks the format; use one of %s", path, known)
}
