//go:build linux

package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/reporters"
)

func init() { register(cacheCommand) }

const cacheHelp = "`folder` of cached builds (default: optbench in the user's cache folder)"

type cacheFlags struct {
	outputFlags
	dir string
}

// A cacheAction changes the store, and notes in the document what it did.
type cacheAction func(store *cache.Store, args []string, document *reporters.Cache) error

func cacheCommand() *cobra.Command {
	cmd := withCache(&cobra.Command{
		Use: "cache", Short: "Show the build cache, prune it, or set its size limit", Args: cobra.NoArgs,
		Example: "  optbench cache\n  optbench cache limit 50GiB\n  optbench cache prune --unused-days 30",
	}, func(*cache.Store, []string, *reporters.Cache) error { return nil })
	cmd.AddCommand(pruneCommand(), withCache(&cobra.Command{
		Use: "limit SIZE", Short: "Set the size to which runs keep the cache", Args: cobra.ExactArgs(1),
		Example: "  optbench cache limit 50GiB\n  optbench cache limit none --cache /shared/optbench",
	}, func(store *cache.Store, args []string, _ *reporters.Cache) error {
		size, err := cache.ParseSize(args[0])
		if err != nil {
			return err
		}
		return failed(store.SetLimit(size))
	}))
	return cmd
}

func pruneCommand() *cobra.Command {
	var (
		to          string
		days        uint16
		all, dryRun bool
	)
	cmd := withCache(&cobra.Command{
		Use: "prune", Short: "Remove the builds that have gone longest unused", Args: cobra.NoArgs,
		Example: "  optbench cache prune --to 2GiB\n  optbench cache prune --all --dry-run",
	}, func(store *cache.Store, _ []string, document *reporters.Cache) (err error) {
		p := cache.Pruning{DryRun: dryRun}
		if to != "" {
			if p.Size, err = cache.ParseSize(to); err != nil {
				return fmt.Errorf("--to: %w", err)
			}
		} else if !all {
			if p.Size, err = store.Limit(); err != nil {
				return err
			}
		}
		if days > 0 {
			p.Before = time.Now().AddDate(0, 0, -int(days))
		}
		freed, err := store.Prune(p)
		document.Freed = &freed
		document.DryRun = dryRun
		return failed(err)
	})
	f := cmd.Flags()
	f.StringVar(&to, "to", "", "`size` to shrink to (default: the limit)")
	f.Uint16Var(&days, "unused-days", 0, "also remove what no run has used for this `count` of days")
	f.BoolVar(&all, "all", false, "remove all that no run is using")
	f.BoolVar(&dryRun, "dry-run", false, "say how much would go, and remove nothing")
	cmd.MarkFlagsMutuallyExclusive("to", "all")
	return cmd
}

// withCache makes cmd act on the cache, and then describe it.
func withCache(cmd *cobra.Command, act cacheAction) *cobra.Command {
	var flags cacheFlags
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.dir, "cache", "", cacheHelp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var document reporters.Cache
		if err := flags.check(document); err != nil {
			return err
		}
		store, err := openCache(flags.dir)
		if err != nil {
			return err
		}
		errAct := act(store, args, &document)
		if errAct != nil && document.Freed == nil {
			return errAct
		}
		if document.CacheUsage, err = store.Usage(); err != nil {
			return failed(errors.Join(errAct, err))
		}
		return errors.Join(errAct, flags.write(cmd.OutOrStdout(), document))
	}
	return cmd
}

// openCache opens the cache in dir, or the default cache if dir is empty.
func openCache(dir string) (*cache.Store, error) {
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no cache folder: %w; name one with --cache", err)
		}
		dir = filepath.Join(base, "optbench")
	}
	return cache.Open(dir)
}
