package cli

import (
	"errors"
	"io"
	"os"

	"github.com/optbench/optbench/reporters"
)

// tellGitHub adds a verdict to the job's summary and annotations, under GitHub Actions.
func tellGitHub(stderr io.Writer, d reporters.Judged) error {
	var err error
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		// The runner reads both streams, and stdout may be JSON.
		err = reporters.Annotate(stderr, d)
	}
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return err
	}
	summary, errOpen := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if errOpen != nil {
		return errors.Join(err, errOpen)
	}
	markdown, _ := reporters.Named("markdown")
	return errors.Join(err, markdown.Write(summary, d, reporters.Style{}), summary.Close())
}
