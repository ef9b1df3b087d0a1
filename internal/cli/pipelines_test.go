//go:build linux

package cli

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/testenv"
)

// A forge serves the private repositories of a folder, with Git LFS, to those who have its token.
type forge struct {
	*testing.T
	dir      string
	env      []string
	requests atomic.Int64
}

const forgeToken = "token-of-the-job"

func newForge(t *testing.T) *forge {
	t.Helper()
	testenv.Need(t, "git", "git-lfs", "gcc", "bash")
	f := &forge{T: t, dir: t.TempDir()}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	project, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	f.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "GIT_CONFIG_NOSYSTEM=1", "RUNNER_TEMP=" + f.dir,
		host.LockVariable + "=" + f.dir + "/lock", "GITHUB_OUTPUT=" + f.dir + "/output",
		"GITHUB_SERVER_URL=" + server.URL, "GITHUB_WORKSPACE=" + f.dir + "/work", "SECRET=" + forgeToken,
		"ACTION=" + project + "/scripts/github-action", "OPTBENCH_COMMAND=gate", "OPTBENCH_MATRIX=matrix.yaml",
		"OPTBENCH_BASE=HEAD^", "OPTBENCH_RESULTS=../results", "OPTBENCH_ARGS=--layouts 1",
	}
	testenv.Write(t, f.dir, map[string]string{
		"remote/lib/cost.h": "#define COST 100\n",
		"remote/app/matrix.yaml": `flags: {O0: -O0}
workloads:
  app: {sources: [src/main.c], run: $BIN src/extra.bin, metrics: {work: {pattern: 'took (\d+) ms', unit: ms}}}
`,
		"remote/app/src/main.c": `#include <stdio.h>
#include "../lib/cost.h"
int main(int argc, char **argv) {
	int extra = 0;
	fscanf(fopen(argv[1], "r"), "%d", &extra);
	printf("took %d ms\n", COST + extra + 0);
}
`,
		"remote/app/.gitattributes": "*.bin filter=lfs\n",
		"remote/app/src/extra.bin":  "100\n",
		"remote/app/src/logo.bin":   "old logo\n",
		"remote/app/docs/manual":    "old manual\n",
	})
	f.sh(0, `git config --global user.name test; git config --global user.email test@example.invalid
		git config --global init.defaultBranch main; git config --global protocol.file.allow always
		git config --global uploadpack.allowFilter true; git config --global http.receivepack true
		git lfs install --skip-repo
		cd remote/lib; git init -q; save
		cd ../app; git init -q; git submodule -q add ../lib; save`)
	return f
}

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.requests.Add(1)
	if _, password, _ := r.BasicAuth(); password != forgeToken {
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, "", http.StatusUnauthorized)
		return
	}
	if oid := path.Base(r.URL.Path); path.Dir(r.URL.Path) == "/lfs" {
		http.ServeFile(w, r, filepath.Join(f.dir, "remote/app/.git/lfs/objects", oid[:2], oid[2:4], oid))
		return
	}
	if strings.HasSuffix(r.URL.Path, "/info/lfs/objects/batch") {
		f.serveBatch(w, r)
		return
	}
	git, _ := exec.LookPath("git")
	env := append([]string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + f.dir + "/remote"}, f.env...)
	(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env}).ServeHTTP(w, r)
}

// serveBatch tells LFS where to download each object.
func (f *forge) serveBatch(w http.ResponseWriter, r *http.Request) {
	type action struct {
		Href   string            `json:"href"`
		Header map[string]string `json:"header"`
	}
	var batch struct {
		Objects []struct {
			OID     string            `json:"oid"`
			Size    int64             `json:"size"`
			Actions map[string]action `json:"actions"`
		} `json:"objects"`
	}
	errRead := json.NewDecoder(r.Body).Decode(&batch)
	header := map[string]string{"Authorization": r.Header.Get("Authorization")}
	for i, object := range batch.Objects {
		batch.Objects[i].Actions = map[string]action{"download": {"http://" + r.Host + "/lfs/" + object.OID, header}}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	if err := errors.Join(errRead, json.NewEncoder(w).Encode(batch)); err != nil {
		f.Error(err)
	}
}

// shellFunctions are known to every script. checkout runs the commands of actions/checkout with
// fetch-depth: 2, submodules: recursive, lfs: true, sparse-checkout: src and persist-credentials: false.
const shellFunctions = `
save() { git add -A; git commit -qm change; }
checkout() (
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader"
	export GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $(printf x-access-token:$SECRET | base64)"
	git init -q work; cd work; git remote add origin "$GITHUB_SERVER_URL/app"; git lfs install --local
	git fetch -q --no-tags --no-recurse-submodules --filter=blob:none --depth=2 origin "+$1:refs/remotes/pull/1/merge"
	git sparse-checkout set src
	git checkout -q --force refs/remotes/pull/1/merge
	git submodule -q update --init --force --depth=2 --recursive
)
`

// sh runs a script that must end with a code, and whose output must match each of the patterns.
func (f *forge) sh(code int, script string, patterns ...string) {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "bash", "-ec", shellFunctions+script)
	cmd.Dir, cmd.Env = f.dir, f.env
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		f.Fatalf("%s\n%v, want %d\n%s", script, err, code, out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(out) {
			f.Errorf("%s\nprinted nothing like %q:\n%s", script, pattern, out)
		}
	}
}

// example gives the commands that a pattern finds in one of the examples.
func (f *forge) example(name, pattern string) string {
	f.Helper()
	text, err := os.ReadFile(filepath.Join("../../examples", name))
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		f.Fatalf("%s has nothing like %q: %v", name, pattern, err)
	}
	return regexp.MustCompile(`(?m)^ +(- )?`).ReplaceAllString(string(match[1]), "")
}

func TestTheActionGatesAPrivateSparseCloneWithSubmodulesAndLFS(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.sh(0, `cd remote/lib; for cost in 110 120 130; do echo "#define COST $cost" >cost.h; save; done
		cd ../app; git switch -qc request; git -C lib pull -q; echo 110 >src/extra.bin; echo new >docs/manual
		sed -i 's/+ 0/+ 10/' src/main.c; save
		git switch -qc merged main; git merge -q --no-ff request -m merge
		cd; checkout merged`)
	f.sh(3, `cd work; $ACTION measure`, "is not here and could not be fetched", "run `optbench fetch [0-9a-f]+`")
	f.sh(0, `cd work; OPTBENCH_TOKEN=$SECRET $ACTION fetch; ! grep -rq $SECRET .git ~/.git*`, "needs is here")
	before := f.requests.Load()
	f.sh(1, `cd work; $ACTION measure`, `\+25\.0%.*regressed`)
	if asked := f.requests.Load() - before; asked > 0 {
		t.Errorf("the gate made %d requests", asked)
	}
}

func TestTheNightlyExampleKeepsItsRunWithNoTokenOnDisk(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	keep := f.example("ci/nightly.yml", `(?s)run: \|\n(.*?push)\n`)
	f.sh(0, `git init -q --bare remote/runs; git init -q runs; cd runs; touch night.bench
		git remote add origin $GITHUB_SERVER_URL/runs; git config push.default current
		export TOKEN=$SECRET
		`+keep+`
		git -C ../remote/runs ls-tree main`, "night.bench")
}

func TestTheGitLabExampleJudgesOnlyTheRequest(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	// The request costs 10 more, and what was merged since it began saves 50.
	f.sh(0, `cd remote/app; git tag start; git switch -qc request; sed -i 's/+ 0/+ 10/' src/main.c; save
		git switch -q main; echo 50 >src/extra.bin; save
		git switch -qc merged; git merge -q --no-ff request -m merge
		cd; git clone -q --recurse-submodules "${GITHUB_SERVER_URL/\/\////gitlab-ci-token:$SECRET@}/app" work`)
	gate := f.example("gitlab/gate.yml", `(?s)\nspeed:.*?  script:\n(.*?)\n  artifacts:`) + " --layouts 1"
	const start = "cd work; export CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse start)\n"
	f.sh(1, start+"export CI_MERGE_REQUEST_TARGET_BRANCH_SHA=$(git rev-parse origin/main)\n"+gate, `\+6\.7%.*regressed`)
	f.sh(1, start+"git checkout -q origin/request\n"+gate, `\+5\.0%.*regressed`)
}

func TestACheckoutThatAnotherUserOwns(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can give a checkout away")
	}
	f := newForge(t)
	f.sh(0, `git clone -q --recurse-submodules remote/app work; chown -R 12345 work`)
	const run = `cd work; optbench run --rounds 2 --layouts 1 --results ../results`
	f.sh(0, run, "without its commit", "--add safe.directory")
	f.sh(0, `cd work; OPTBENCH_BASE=HEAD $ACTION measure`, "Passed")
}
