package reporters

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
)

// A Cache is the document of a build cache, perhaps after pruning.
type Cache struct {
	results.CacheUsage
	// Freed is nil unless it was pruned. With DryRun, it only would have been.
	Freed  *int64 `json:"freed,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
}

func (Cache) title() string { return "optbench cache" }

func (c Cache) compose(p page) {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	if c.Freed != nil && c.DryRun {
		p.paragraph(fmt.Sprintf("Pruning would free %s.", size(*c.Freed)))
	} else if c.Freed != nil {
		p.paragraph(fmt.Sprintf("Freed %s.", size(*c.Freed)))
	}
	limit := "with no limit"
	if c.Limit != nil {
		limit = "of at most " + size(*c.Limit)
	}
	p.paragraph(
		fmt.Sprintf("%s holds %s %s, in %s.", c.Dir, size(c.Size), limit, phrase.Plural(c.Files, "built file")),
	)
	var notes []string
	if !c.Oldest.IsZero() {
		notes = append(notes, "the longest unused was last used on "+c.Oldest.Format(time.DateOnly))
	}
	if c.Runs > 0 {
		notes = append(
			notes,
			fmt.Sprintf("%s is in use by %s, and safe from pruning", size(c.InUse), phrase.Plural(c.Runs, "run")),
		)
	}
	if c.Local != "" {
		notes = append(notes, "it is shared, so this host builds and measures in "+c.Local)
	}
	p.notes(notes)
}

func (c Cache) writeJSON(w io.Writer) error {
	return encodeJSON(w, struct {
		Schema int   `json:"schema"`
		Cache  Cache `json:"cache"`
	}{jsonSchema, c})
}

func (c Cache) records() [][]string {
	text := func(n *int64) string {
		if n == nil {
			return ""
		}
		return strconv.FormatInt(*n, 10)
	}
	return [][]string{
		{"dir", "size", "limit", "files", "runs", "in_use", "freed"},
		{
			c.Dir,
			text(&c.Size),
			text(c.Limit),
			strconv.Itoa(c.Files),
			strconv.Itoa(c.Runs),
			text(&c.InUse),
			text(c.Freed),
		},
	}
}
