//go:build linux

package cli

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/testenv"
)

var routeCases = flag.Int(
	"routes",
	0,
	"`count` of cases for TestNoRouteGetsARegressionPastTheGate (default: one a route)",
)

// A routeCase is a checkout whose program reports a cost that comes by one route from the
// repository, times a factor that comes by another from outside it.
type routeCase struct {
	*testing.T
	route   route
	outside outsideRoute
	// used says that the user has built in the checkout, and committed that changes are not left as edits.
	used, committed bool
	// bySources says that optbench compiles the program itself.
	bySources bool
	// root holds the checkout, the cache and what is outside. Dir is the workload's folder.
	root, checkout, dir string
	env                 []string
}

func TestNoRouteGetsARegressionPastTheGate(t *testing.T) {
	testenv.Need(t, "git", "make", "cmake")
	for i := range cmp.Or(*routeCases, len(routes)) {
		if *routeCases == 0 && !testenv.Full() && i%3 != 0 {
			continue
		}
		t.Run(fmt.Sprint(i, "-", routes[i%len(routes)].name), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(i), 13))
			c := newRouteCase(t, routes[i%len(routes)], random)
			// A base that is stale from this gate would hide the regression in the next.
			c.setOutside(9)
			c.commit()
			c.change(harmlessEdits[random.IntN(len(harmlessEdits))])
			c.expectPass()

			c.setOutside(1)
			c.commit()
			c.change(c.route.files(30))
			code, report := c.gate("cache")
			if code != c.route.verdict {
				t.Errorf("a regression of 200%% ends with %d, want %d:\n%s", code, c.route.verdict, report)
			}
			if *routeCases == 0 {
				return
			}
			if fresh, _ := c.gate("empty-cache"); fresh != code {
				t.Errorf("the gate ends with %d, and with an empty cache %d", code, fresh)
			}

			// A base that is stale from that one would fail a harmless change.
			c.setOutside(5)
			c.commit()
			c.change(harmlessEdits[random.IntN(len(harmlessEdits))])
			c.expectPass()
		})
	}
}

func newRouteCase(t *testing.T, r route, random *rand.Rand) *routeCase {
	toss := func() bool { return random.IntN(2) == 0 }
	c := &routeCase{T: t, route: r, used: toss() && !r.cleanOnly, committed: toss(), root: t.TempDir()}
	c.bySources = r.rules == "" && r.build == "" && toss()
	c.outside = outsideRoutes[random.IntN(len(outsideRoutes))]
	if c.bySources || r.build != "" {
		c.outside = outsideRoutes[0]
	}
	c.checkout = filepath.Join(c.root, "checkout")
	c.dir = c.checkout
	if toss() {
		c.dir = filepath.Join(c.checkout, "app")
	}
	t.Logf(
		"outside: %s, used: %v, committed: %v, sources: %v, in %s",
		c.outside.name,
		c.used,
		c.committed,
		c.bySources,
		c.dir,
	)
	c.env = append(os.Environ(), host.LockVariable+"="+c.root+"/lock", "OUTSIDE="+c.root, "CPATH="+c.root+"/include",
		"PROJECT_DIR="+c.dir, "PATH="+c.dir+"/tools:"+c.root+"/bin:"+os.Getenv("PATH"))
	files := map[string]string{
		"README.md": "", "unread.csv": "", "note.h": "",
		"main.c":     r.program(),
		"Makefile":   c.outside.makefile + "\n" + r.makefile(),
		".gitignore": "/app\n*.o\n*.so\n*.a\n/build\n/deps\n/made.*\n/scratch\noptbench-results\n",
	}
	files["matrix.yaml"] = r.matrix(c.bySources)
	maps.Copy(files, r.fixed)
	maps.Copy(files, r.files(10))
	c.write(files)
	c.sh("git init -q " + c.checkout)
	return c
}

// write puts files in the workload's folder. A text that starts with "-> " is a link.
func (c *routeCase) write(files map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if target, isLink := strings.CutPrefix(files[name], "-> "); isLink {
			c.sh("ln -sfn " + target + " " + name)
		} else {
			testenv.Write(c, c.dir, map[string]string{name: files[name]})
		}
	}
}

func (c *routeCase) run(args ...string) (code int, printed string) {
	cmd := exec.CommandContext(c.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = c.dir, c.env
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

func (c *routeCase) sh(script string) {
	c.Helper()
	if err := os.MkdirAll(c.dir, 0o777); err != nil {
		c.Fatal(err)
	}
	if code, printed := c.run("sh", "-ec", script); code != 0 {
		c.Fatalf("%s: %s", script, printed)
	}
}

func (c *routeCase) setOutside(factor int) {
	value := strconv.Itoa(factor)
	if c.outside.file == "" {
		c.env = append(c.env, "FACTOR="+value)
	} else {
		testenv.Write(c, c.root, map[string]string{c.outside.file: fmt.Sprintf(c.outside.text, value)})
	}
}

// commit makes the checkout as it is the base.
func (c *routeCase) commit() {
	c.sh("git add -A; git -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m step")
	c.sh("git tag -f base")
}

func (c *routeCase) change(files map[string]string) {
	c.write(files)
	if c.committed {
		c.sh("git add -A; git -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m change")
	}
	c.sh(c.route.byHand)
	if c.used {
		c.sh("mkdir -p scratch; echo 'int x;' > scratch/try.c; " + cmp.Or(c.route.build, "make"))
	}
}

func (c *routeCase) gate(cache string) (code int, report string) {
	return c.run("optbench", "gate", "--base", "base", "--only", "app", "--cache", filepath.Join(c.root, cache))
}

func (c *routeCase) expectPass() {
	c.Helper()
	if code, report := c.gate("cache"); code != 0 {
		c.Errorf("a harmless change ends with %d:\n%s", code, report)
	}
}
