package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/reporters"
)

const (
	// In a pipe, the first line comes after firstLine, and another after each silence.
	firstLine, longestSilence = time.Second, 10 * time.Second
	// On a terminal, a new status is drawn at most every quickestRedraw, and an
	// old one again after slowestRedraw.
	quickestRedraw, slowestRedraw = 100 * time.Millisecond, 2 * time.Second
)

// progress says what a command's time goes on. It redraws one line on a terminal,
// and elsewhere prints plain lines. Its timer wakes only after a silence, so it
// costs a timed execution at most one write in seconds.
type progress struct {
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

func newProgress(w io.Writer) *progress {
	p := &progress{w: w}
	if isTerminal(w) && os.Getenv("CI") == "" {
		if p.width, _, _ = term.GetSize(int(w.(*os.File).Fd())); p.width <= 0 {
			p.width = 80
		}
	}
	return p
}

type progressKey struct{}

func withProgress(ctx context.Context, p *progress) context.Context {
	return context.WithValue(ctx, progressKey{}, p)
}

// progressOf gives the one that [Main] made for the command.
func progressOf(cmd *cobra.Command) *progress { return cmd.Context().Value(progressKey{}).(*progress) }

func (p *progress) Log(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	fmt.Fprintln(p.w, reporters.Inert(secret.Hide(line)))
	p.shown = time.Now()
	if p.width == 0 {
		p.due = p.shown.Add(longestSilence)
	}
}

func (p *progress) Status(text string, done, total int, left time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, since := time.Now(), p.status.since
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
func (p *progress) Idle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.clear()
	}
	p.timer, p.status = nil, status{}
}

func (p *progress) wake() {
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

func (p *progress) show() {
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

func (p *progress) clear() {
	if p.width > 0 {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
