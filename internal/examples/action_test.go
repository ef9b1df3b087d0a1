package examples

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/optbench/optbench/internal/testenv"
)

// step runs one of the action's steps.
func step(t *testing.T, variables []string, args ...string) string {
	t.Helper()
	testenv.Need(t, "bash", "awk")
	command := append([]string{"env"}, variables...)
	return testenv.Run(t, "", append(append(command, "../../scripts/github-action"), args...)...)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User struct {
		Login string `json:"login"`
		Type  string `json:"type"`
	} `json:"user"`
}

// enterprise stands in for the API of a GitHub Enterprise Server. Its tokens are
// "job", "fork", and any other, which is the personal token of a user of that name.
func enterprise(t *testing.T, comments *[]comment) (variables []string) {
	t.Helper()
	token := func(r *http.Request) string { return strings.TrimPrefix(r.Header.Get("Authorization"), "token ") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, r *http.Request) {
		if token(r) == "job" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprintf(w, `{"login": %q}`, token(r))
	})
	mux.HandleFunc("GET /api/v3/repos/a/b/issues/7/comments", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(*comments)
	})
	mux.HandleFunc("POST /api/v3/repos/a/b/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		c := comment{ID: len(*comments)}
		c.User.Login, c.User.Type = token(r), "User"
		switch token(r) {
		case "fork":
			w.WriteHeader(http.StatusForbidden)
			return
		case "job":
			c.User.Type = "Bot"
		}
		_ = json.NewDecoder(r.Body).Decode(&c)
		*comments = append(*comments, c)
	})
	mux.HandleFunc("PATCH /api/v3/repos/a/b/issues/comments/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		_ = json.NewDecoder(r.Body).Decode(&(*comments)[id])
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	testenv.Write(t, dir, map[string]string{"certificate": string(certificate)})
	return []string{
		"GITHUB_SERVER_URL=" + server.URL, "SSL_CERT_FILE=" + dir + "/certificate", "HOME=" + dir,
		"GH_NO_UPDATE_NOTIFIER=1", "GITHUB_JOB=gate", "GITHUB_REPOSITORY=a/b", "OPTBENCH_PULL_REQUEST=7",
		// If the script lost its way, gh would still reach no other host.
		"HTTPS_PROXY=" + server.URL, "https_proxy=" + server.URL,
	}
}

func TestTheActionKeepsOneCommentWithEitherKindOfToken(t *testing.T) {
	testenv.Need(t, "gh")
	comments := []comment{}
	variables := enterprise(t, &comments)
	push := func(token, report string) string {
		dir := t.TempDir()
		if report != "" {
			testenv.Write(t, dir, map[string]string{"report.md": report})
		}
		return step(t, append(variables, "GH_TOKEN="+token, "OPTBENCH_REPORTS="+dir), "comment")
	}
	if said := push("fork", "Passed\n"); !strings.Contains(said, "HTTP 403") || !strings.Contains(said, "fork") {
		t.Errorf("from a fork: %s", said)
	}
	push("visitor", "the same mark, by another\n")
	push("owner", "first\n")
	push("owner", "second\n")
	push("job", "Passed\n")
	push("job", "")
	var got []string
	for _, c := range comments {
		_, text, _ := strings.Cut(c.Body, "\n")
		got = append(got, fmt.Sprintf("%s: %.26s", c.User.Login, strings.TrimSpace(text)))
	}
	const want = "visitor: the same mark, by another; owner: second; job: **optbench gave no verdict"
	if strings.Join(got, "; ") != want {
		t.Errorf("%q, want %s", got, want)
	}

	push("job", strings.Repeat("| a row of ünïcödé |\n", 5000))
	if body := comments[2].Body; len(body) > 65536 || !strings.Contains(body, "|\n\n**This is cut") {
		t.Errorf("a long comment has %d bytes, and ends %q", len(body), body[len(body)-200:])
	}
}

func TestAReportIsCutOnlyBetweenItsBlocks(t *testing.T) {
	const (
		head  = "# optbench\n\n| name | time |\n|:--|--:|\n| ± | +1% |\n"
		image = "![A chart](report-charts/a.svg)\n"
		log   = "\n````text\n```\n<details>\n![not an image](x)\n````\n"
		fold  = "\n<details><summary>More</summary>\n\n| name |\n|---|\n| ≈ |\n\n</details>\n"
	)
	tail := strings.Repeat("- a note\n", 30)
	whole := head + log + fold + tail
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"report.md": head + image + log + fold + tail})
	fit := func(limit int) string { return step(t, nil, "fit", strconv.Itoa(limit), dir+"/report.md") }
	if got := fit(len(whole)); got != whole {
		t.Errorf("with room for all but the image:\n%s", got)
	}
	for limit := 200; limit < len(whole); limit += 7 {
		got := fit(limit)
		kept, _, noticed := strings.Cut(got, "\n**This is cut")
		byLines := strings.HasPrefix(whole, kept) && (kept == "" || strings.HasSuffix(kept, "\n"))
		closed := strings.Count(kept, "````")%2 == 0 && strings.Contains(kept, "More") == strings.Contains(kept, fold)
		if len(got) > limit || !noticed || !byLines || !closed || !utf8.ValidString(got) ||
			strings.HasSuffix(kept, "time |\n") {
			t.Errorf("in %d bytes:\n%s", limit, got)
		}
	}
}

func TestASummaryStaysWithinWhatTheRunnerUploads(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"report.md": strings.Repeat("| a row |\n", 200_000)})
	step(t, []string{"GITHUB_STEP_SUMMARY=" + dir + "/summary"}, "summary", dir+"/report.md")
	if size := len(read(t, dir+"/summary")); size > 1<<20 || size < 1_000_000 {
		t.Errorf("the summary has %d bytes", size)
	}
}

func TestTheActionLeavesTheJobItsOwnGo(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"old/go": "#!/bin/sh\nexit 1\n",
		"new/go": "#!/bin/sh\ntest \"$GOTOOLCHAIN $GOOS\" = 'auto '\n",
		"output": "",
	})
	with := func(goes string) []string {
		return []string{
			"PATH=" + goes + ":/usr/bin:/bin", "GOTOOLCHAIN=local", "GOOS=windows", "RUNNER_TEMP=" + dir,
			"GITHUB_OUTPUT=" + dir + "/output", "GITHUB_PATH=" + dir + "/path", "GITHUB_ENV=" + dir + "/env",
		}
	}
	step(t, with(dir+"/new"), "try_build")
	if output := read(t, dir+"/output"); output != "" {
		t.Errorf("a Go that can build is replaced: %s", output)
	}
	step(t, with(dir+"/old"), "try_build")
	version := strings.TrimPrefix(read(t, dir+"/output"), "install=")
	if version == "" || !strings.Contains(read(t, "../../go.mod"), "\ngo "+version) {
		t.Errorf("it would install Go %q", version)
	}
	step(t, with(dir+"/new:"+dir+"/old"), "rebuild")
	if path := read(t, dir+"/path"); path != "/bin\n/usr/bin\n"+dir+"/old\n" {
		t.Errorf("the job's PATH gains %q", path)
	}
}

func TestNoExampleLeavesATokenInItsCheckout(t *testing.T) {
	workflows, _ := filepath.Glob("../../examples/ci/*.yml")
	for _, path := range workflows {
		text := read(t, path)
		if strings.Count(text, "actions/checkout@") != strings.Count(text, "persist-credentials: false") {
			t.Errorf("%s has a checkout without persist-credentials: false", path)
		}
	}
}
