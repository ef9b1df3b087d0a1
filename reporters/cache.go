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
	// Freed is nil unless the cache was pruned. With DryRun, it is what pruning would have freed.
	Freed  *int64
	DryRun bool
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
	files := phrase.Plural(c.Files, "built file")
	p.paragraph(fmt.Sprintf("%s holds %s %s, in %s.", c.Dir, size(c.Size), limit, files))
	var notes []string
	if !c.Oldest.IsZero() {
		notes = append(notes, "the longest unused was last used on "+c.Oldest.Format(time.DateOnly))
	}
	if c.Runs > 0 {
		runs := phrase.Plural(c.Runs, "run")
		notes = append(notes, fmt.Sprintf("%s is in use by %s, and safe from pruning", size(c.InUse), runs))
	}
	if c.Local != "" {
		notes = append(notes, "it is shared, so this host builds and measures in "+c.Local)
	}
	p.notes(notes)
}

type jsonCacheReport struct {
	Schema int       `json:"schema"`
	Cache  jsonCache `json:"cache"`
}

type jsonCache struct {
	Dir    string    `json:"dir"`
	Local  string    `json:"local,omitempty"`
	Size   int64     `json:"size"`
	Limit  *int64    `json:"limit"`
	Files  int       `json:"files"`
	Runs   int       `json:"runs"`
	InUse  int64     `json:"in_use"`
	Oldest time.Time `json:"oldest,omitzero"`
	Freed  *int64    `json:"freed,omitempty"`
	DryRun bool      `json:"dry_run,omitempty"`
}

func (c Cache) writeJSON(w io.Writer) error {
	cache := jsonCache{c.Dir, c.Local, c.Size, c.Limit, c.Files, c.Runs, c.InUse, c.Oldest, c.Freed, c.DryRun}
	return encodeJSON(w, jsonCacheReport{jsonSchema, cache})
}

func (c Cache) records() [][]string {
	text := func(n *int64) string {
		if n == nil {
			return ""
		}
		return strconv.FormatInt(*n, 10)
	}
	files := strconv.Itoa(c.Files)
	runs := strconv.Itoa(c.Runs)
	return [][]string{
		{"dir", "size", "limit", "files", "runs", "in_use", "freed"},
		texts(c.Dir, text(&c.Size), text(c.Limit), files, runs, text(&c.InUse), text(c.Freed)),
	}
}
