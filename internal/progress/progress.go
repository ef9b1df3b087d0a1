// Package progress shows on stderr what a command is spending its time on.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/optbench/optbench/internal/output"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/reporters"
)

const (
	// In a pipe, the first line comes after firstLine, and another after each silence of longestSilence.
	firstLine      = time.Second
	longestSilence = 10 * time.Second
	// On a terminal, a new status is drawn at most every quickestRedraw, and an old one again after slowestRedraw.
	quickestRedraw = 100 * time.Millisecond
	slowestRedraw  = 2 * time.Second
	// defaultWidth is assumed for a terminal that does not report its size.
	defaultWidth = 80
)

// A Meter shows what a command is doing. It redraws one line on a terminal,
// and elsewhere prints plain lines. Its timer wakes only after a silence, so it
// costs a timed execution at most one write in seconds.
type Meter struct {
	w io.Writer
	// width is the terminal's, or 0 for plain lines.
	width int

	mu     sync.Mutex
	status status
	// timer is nil while nothing is in progress. It fires once due has come.
	timer *time.Timer
	due   time.Time
	// shown is when a line was last written.
	shown time.Time
}

// A status is what is going on, and since when.
type status struct {
	text        string
	done, total int
	left        time.Duration
	since       time.Time
}

func (s status) String() string {
	line := reporters.Inert(secret.Hide(s.text))
	if s.total > 0 {
		line = fmt.Sprintf("%d/%d %s", s.done, s.total, line)
	}
	lasted := time.Since(s.since)
	if lasted >= slowestRedraw {
		line += fmt.Sprintf(", for %v now", lasted.Truncate(time.Second))
	}
	if s.left > lasted {
		line += fmt.Sprintf(", about %v left", (s.left-lasted).Truncate(time.Second)+time.Second)
	}
	return line
}

// New returns a meter that writes to w.
func New(w io.Writer) *Meter {
	p := &Meter{w: w}
	if output.IsTerminal(w) && os.Getenv("CI") == "" {
		p.width, _, _ = term.GetSize(int(w.(*os.File).Fd()))
		if p.width <= 0 {
			p.width = defaultWidth
		}
	}
	return p
}

// Log writes a line that stays.
func (p *Meter) Log(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	fmt.Fprintln(p.w, reporters.Inert(secret.Hide(line)))
	p.shown = time.Now()
	if p.width == 0 {
		p.due = p.shown.Add(longestSilence)
	}
}

// Status says what is going on now. total is 0 if there is nothing to count, and left is 0 without an estimate.
func (p *Meter) Status(text string, done, total int, left time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	since := p.status.since
	if text != p.status.text {
		since = now
	}
	p.status = status{text, done, total, left, since}
	if p.timer == nil {
		p.due = now.Add(firstLine)
		p.timer = time.AfterFunc(firstLine, p.wake)
	}
	if p.width > 0 && now.Sub(p.shown) >= quickestRedraw {
		p.show()
	}
}

// Idle says that nothing is in progress any more, so that a report may follow.
func (p *Meter) Idle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.clear()
	}
	p.timer = nil
	p.status = status{}
}

func (p *Meter) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	if !time.Now().Before(p.due) {
		p.show()
	}
	p.timer.Reset(time.Until(p.due))
}

func (p *Meter) show() {
	p.shown = time.Now()
	if p.width == 0 {
		fmt.Fprintln(p.w, p.status)
		p.due = p.shown.Add(longestSilence)
		return
	}
	line := p.status.String()
	if s := p.status; s.total > 0 {
		const barWidth = 20
		line = fmt.Sprintf("[%-*s] %s", barWidth, strings.Repeat("=", barWidth*s.done/s.total), line)
	}
	p.clear()
	fmt.Fprint(p.w, runewidth.Truncate(line, p.width-1, "…"))
	p.due = p.shown.Add(slowestRedraw)
}

func (p *Meter) clear() {
	if p.width > 0 {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
