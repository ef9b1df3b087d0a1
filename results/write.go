package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/perf/benchfmt"
)

// A Recorder appends to a run's file and keeps Run in step with it. Each call
// is one write. After a write fails nothing more is written, and Err says why.
type Recorder struct {
	Run *Run
	// Path is empty if there is no file.
	Path string

	file  *os.File
	buf   bytes.Buffer
	lines *benchfmt.Writer
	err   error
}

// InMemory returns a recorder that keeps a run and stores nothing.
func InMemory(h Header) *Recorder { return &Recorder{Run: &Run{Header: h}} }

// Create starts a file in dir, named by the header's ID.
func Create(dir string, h Header) (*Recorder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, h.ID+Extension)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	r := &Recorder{Run: &Run{Header: h, Format: FormatVersion}, Path: path, file: file, err: hold(file)}
	r.lines = benchfmt.NewWriter(&r.buf)
	fmt.Fprintf(&r.buf, "%s%d\n", magic, FormatVersion)
	cpu := strings.Join(strings.Fields(h.Host.CPU), " ")
	fmt.Fprintf(&r.buf, "goos: linux\ngoarch: %s\ncpu: %s\n", h.Host.Arch, cpu)
	for _, unit := range StandardUnits {
		if unit.Exact() {
			key := benchfmt.UnitMetadataKey{Key: "assume"}
			r.line(&benchfmt.UnitMetadata{UnitMetadataKey: key, OrigUnit: string(unit), Value: "exact"})
		}
	}
	commit(r, runRecord, h)
	if r.err != nil {
		// An empty file would pass for the last run.
		return nil, errors.Join(r.Close(), os.Remove(path))
	}
	return r, nil
}

// Table records w, or what has changed in it. The run keeps w.
func (r *Recorder) Table(w *Table) {
	r.Run.setWorkload(w)
	commit(r, workloadRecord, w)
}

// Cell records c, or what has changed in it. The run keeps c.
func (r *Recorder) Cell(c *Cell) {
	r.err = errors.Join(r.err, r.Run.setCell(c))
	commit(r, cellRecord, c)
}

// Build records what is measured outside the rounds: the sizes and cost of
// one build, or a simulation.
func (r *Recorder) Build(s Sample) {
	r.Run.addBuild(s)
	r.sample(s)
	commit(r, buildRecord, struct{}{})
}

// Round records one round of w.
func (r *Recorder) Round(w *Table, measured Round) {
	w.addRound(measured)
	for _, s := range measured.Samples {
		r.sample(s)
	}
	commit(r, roundRecord, round{
		Workload: w.Name, N: w.Rounds, Order: measured.Order,
		Reported: len(measured.Samples) - len(measured.Order), Repeats: measured.Repeats,
		Neighbours: measured.Neighbours,
	})
}

// Finish marks the run as complete.
func (r *Recorder) Finish() {
	r.Run.Finished = true
	commit(r, endRecord, struct{}{})
}

// Err is the first error met in writing.
func (r *Recorder) Err() error { return r.err }

// Close makes the file durable, and returns any error met in writing it.
func (r *Recorder) Close() error {
	if r.file == nil {
		return r.err
	}
	return errors.Join(r.err, r.file.Sync(), r.file.Close())
}

func (r *Recorder) sample(s Sample) {
	if r.file == nil {
		return
	}
	result := benchfmt.Result{Name: benchfmt.Name(BenchmarkName(s.Cell)), Iters: 1}
	for _, v := range s.Values {
		result.Values = append(result.Values, benchfmt.Value{Value: v.Value, Unit: string(v.Unit)})
	}
	r.line(&result)
}

func (r *Recorder) line(record benchfmt.Record) { r.err = errors.Join(r.err, r.lines.Write(record)) }

// commit closes what is buffered with a record, and writes it all.
func commit[T any](r *Recorder, kind recordKind, body T) {
	if r.file == nil {
		return
	}
	defer r.buf.Reset()
	text, err := json.Marshal(body)
	r.err = errors.Join(r.err, err)
	if r.err != nil {
		return
	}
	for prefix := "# " + string(kind) + " "; len(text) > 0; prefix = continuation {
		n := chunkLength(text)
		fmt.Fprintf(&r.buf, "%s%s\n", prefix, text[:n])
		text = text[n:]
	}
	_, r.err = r.file.Write(r.buf.Bytes())
}

// chunkLength returns how much of a record's text goes on its next line. The line ends
// neither inside a character nor in a space, which would not survive an editor.
func chunkLength(text []byte) int {
	if len(text) <= maxChunk {
		return len(text)
	}
	n := maxChunk
	for n > maxChunk/2 && (!utf8.RuneStart(text[n]) || text[n-1] == ' ') {
		n--
	}
	return n
}
