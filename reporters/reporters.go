// Package reporters writes a report in each format. It formats, and never computes.
package reporters

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A View is a report and how much of it to show.
type View struct {
	*compare.Report
	// Stored is the text of the run's file, if it has one.
	Stored []byte
	// Detailed holds the units that get tables of comparisons, beside time.
	Detailed []results.Unit
	Color    bool
}

// A Format is a way to write a view.
type Format struct {
	Name, Extension string
	Write           func(io.Writer, View) error
}

var formats = []Format{
	{"table", ".txt", writeTerminal},
	{"markdown", ".md", writeMarkdown},
	{"json", ".json", writeJSON},
	{"csv", ".csv", writeCSV},
	{"benchfmt", results.Extension, writeStored},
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
	return Format{}, fmt.Errorf("%s: the extension picks the format; use one of %s", path, strings.Join(extensions, " "))
}
