package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A store is the folder of a bare repository that takes what a clone lacks, so that
// nothing is fetched into the user's repository. One store serves all submodules. The first fetch makes it.
type store string

// keptStore returns the store that [Repo.Fetch] fills.
func (r *Repo) keptStore() store { return store(filepath.Join(r.top.gitDir, "optbench")) }

func (s store) objects() string { return filepath.Join(string(s), "objects") }

func (s store) lfs() string { return filepath.Join(string(s), "lfs") }

// tree lists a commit's entries, and first fetches the commit if m lacks it.
func (s store) tree(ctx context.Context, m module, commit string) (tree, error) {
	if entries, err := m.tree(ctx, commit); err == nil {
		return entries, nil
	}
	args := []string{"fetch", "--depth=1"}
	if m.setting(ctx, "--get-regexp", `^remote\..*\.promisor$`) != "" {
		args = append(args, "--filter=blob:none")
	}
	if err := s.fetch(ctx, m, []string{commit}, args...); err != nil {
		return nil, err
	}
	return m.tree(ctx, commit)
}

// fetch gets objects by their ids.
func (s store) fetch(ctx context.Context, m module, ids []string, args ...string) error {
	return s.fromRemotes(ctx, m, ids[0], func(c command, remote string) error {
		options := []string{"--quiet", "--no-tags", "--recurse-submodules=no", "--stdin", "--", remote}
		_, err := c.reading(lines(ids)).run(ctx, slices.Concat(args, options)...)
		return err
	})
}

// fetchLFS gets the contents that pointers stand for. sampleID is any object id of m.
func (s store) fetchLFS(ctx context.Context, m module, pointers []pointer, sampleID string) error {
	// LFS fetches by the commit, so this makes one that holds only the pointers.
	const branch = "refs/heads/wanted"
	var script strings.Builder
	script.WriteString("commit " + branch + "\ncommitter optbench <> 0 +0000\ndata 0\n")
	for _, p := range pointers {
		fmt.Fprintf(&script, "M %s inline %s\ndata %d\n%s\n", plain, p.oid, len(p.String()), p)
	}
	return s.fromRemotes(ctx, m, sampleID, func(c command, remote string) error {
		if _, err := c.reading(script.String()).run(ctx, "fast-import", "--quiet", "--force"); err != nil {
			return err
		}
		c.config = append(c.config, "lfs.fetchinclude=", "lfs.fetchexclude=", "lfs.fetchrecentalways=false")
		c.config = append(c.config, "lfs.transfer.maxretries=2")
		_, err := c.run(ctx, "lfs", "fetch", remote, branch)
		return err
	})
}

// gitmodulesRemote names the remote that stands for a module's url.
const gitmodulesRemote = "gitmodules"

// fromRemotes tries each remote of m until one succeeds. sampleID is any object id of m.
func (s store) fromRemotes(
	ctx context.Context, m module, sampleID string, get func(c command, remote string) error,
) error {
	if err := s.create(ctx, sampleID); err != nil {
		return err
	}
	c, remotes := s.connect(ctx, m)
	if len(remotes) == 0 {
		return errors.New("the repository has no remote")
	}
	var first error
	for _, remote := range remotes {
		err := get(c, remote)
		if err == nil {
			return nil
		}
		if first == nil {
			first = err
		}
	}
	return first
}

func (s store) create(ctx context.Context, sampleID string) error {
	if exists(s.objects()) {
		return nil
	}
	args := []string{"init", "--quiet", "--bare", "--template=", string(s)}
	if isSHA256(sampleID) {
		args = append(args, "--object-format=sha256")
	}
	_, err := command{dir: "/"}.run(ctx, args...)
	return err
}

// remoteSettings matches the settings that say where a remote is, and how to reach it.
const remoteSettings = `^(url|http|credential|lfs|ssh|protocol)\.|^core\.(sshcommand|askpass|gitproxy)$|` +
	`^remote\..*\.(url|lfsurl|proxy|uploadpack)$`

// connect returns a command that works in the store with m's addresses and credentials, and the remotes to try.
func (s store) connect(ctx context.Context, m module) (c command, remotes []string) {
	// The working tree is where LFS finds .lfsconfig, and where a relative address starts.
	dir := m.command().dir
	c = command{
		dir: dir,
		env: []string{"GIT_DIR=" + string(s), "GIT_WORK_TREE=" + dir, "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1"},
		// Nothing refers to the store's objects, so a collection would drop them.
		config: []string{"gc.auto=0", "maintenance.auto=false", "fetch.writeCommitGraph=false"},
	}
	settings := names(m.setting(ctx, "--null", "--get-regexp", remoteSettings))
	settings = slices.DeleteFunc(settings, func(text string) bool { return strings.HasPrefix(text, "lfs.storage\n") })
	// The remotes of a submodule that was never cloned would be its parent's remotes.
	if m.checkedOut || m.url == "" {
		remotes = m.remotes(ctx)
	}
	if m.url != "" && (len(remotes) == 0 || m.url != m.setting(ctx, "remote.origin.url")) {
		settings = append(settings, "remote."+gitmodulesRemote+".url\n"+m.url)
		remotes = append(remotes, gitmodulesRemote)
	}
	// The user's and the system's settings apply already. If they were repeated, a header would be sent twice.
	shared, _ := c.run(ctx, "config", "--null", "--get-regexp", remoteSettings)
	for _, setting := range names(shared) {
		if i := slices.Index(settings, setting); i >= 0 {
			settings = slices.Delete(settings, i, i+1)
		}
	}
	c.env = append(c.env, asEnvironment(settings)...)
	return c, remotes
}

// remotes lists origin and the promisor remotes of a partial clone. Without an origin, it lists all.
func (m module) remotes(ctx context.Context) []string {
	out, _ := m.git(ctx, "remote")
	all := strings.Fields(out)
	if !slices.Contains(all, "origin") {
		return all
	}
	remotes := []string{"origin"}
	for _, remote := range all {
		if remote != "origin" && m.setting(ctx, "--bool", "remote."+remote+".promisor") == "true" {
			remotes = append(remotes, remote)
		}
	}
	return remotes
}

// asEnvironment passes on what `git config --null` printed. On a command line, other users could read a token.
func asEnvironment(settings []string) (env []string) {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, setting := range settings {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}
