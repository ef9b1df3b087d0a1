//go:build linux

package bench

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// A recording is a run that is being recorded. All text enters the run through it, and
// that is where secrets are hidden.
type recording struct {
	*results.Recorder
	session *Session
}

// Table records w, or what has changed in it.
func (r *recording) Table(w *results.Table) {
	r.hideNotes(w.Notes)
	r.Recorder.Table(w)
}

// Cell records c, or what has changed in it.
func (r *recording) Cell(c *results.Cell) {
	secrets := r.session.secrets
	r.hideNotes(c.Notes)
	c.Commands = secrets.hideAll(c.Commands)
	c.Flags = secrets.hideAll(c.Flags)
	for _, text := range []*string{&c.Command, &c.Reason, &c.Differs} {
		*text = secrets.hide(*text)
	}
	for i := range c.Stages {
		c.Stages[i].Evidence = secrets.hide(c.Stages[i].Evidence)
	}
	r.Recorder.Cell(c)
}

// Withdraw voids the rounds of w.
func (r *recording) Withdraw(w *results.Table, reason results.Note) {
	reason.Text = r.session.Redact(reason.Text)
	r.Recorder.Withdraw(w, reason)
}

// name returns the name under which a row or a command is recorded.
func (r *recording) name(text string) string { return r.session.Redact(text) }

func (r *recording) hideNotes(notes results.Notes) {
	for i := range notes {
		notes[i].Text = r.session.Redact(notes[i].Text)
	}
}

// note adds a note to a list, unless the list has it. The note is stored when the list's record is next stored.
func (r *recording) note(notes *results.Notes, n results.Note) {
	n.Text = r.session.Redact(n.Text)
	notes.Add(n)
}

// fail records that a cell is out of the run.
func (r *recording) fail(c *results.Cell, err error) {
	failure := workload.AsFailure(err)
	log := r.session.Redact(failure.Log)
	c.Status = failure.Status
	c.Reason = failure.Reason
	c.Log = TailOf(log)
	if c.Log != log {
		c.LogFile = r.keepLog(c, log)
	}
	r.Cell(c)
	if c.Status != results.Skipped {
		r.session.log("%s on %s: %s: %s", c.Variant, c.Workload, c.Status, c.Reason)
	}
}

// TailOf returns as much of a log as a run keeps.
func TailOf(log string) string {
	const mostLines, widest = 12, 400
	lines := strings.Split(log, "\n")
	lines = lines[max(0, len(lines)-mostLines):]
	for i, line := range lines {
		if len(line) > widest {
			lines[i] = strings.ToValidUTF8(line[:widest], "") + "…"
		}
	}
	return strings.Join(lines, "\n")
}

// keepLog writes a whole log to the cache, and returns its path, or "" if it cannot.
func (r *recording) keepLog(c *results.Cell, log string) string {
	if r.session.Store == nil {
		return ""
	}
	dir := r.session.Store.LogDir(r.Run.ID)
	name := strings.ReplaceAll(c.Workload+"/"+c.Variant, "/", ",")
	path := filepath.Join(dir, url.PathEscape(name)+".log")
	if os.MkdirAll(dir, 0o700) != nil || os.WriteFile(path, []byte(log+"\n"), 0o600) != nil {
		return ""
	}
	return path
}
