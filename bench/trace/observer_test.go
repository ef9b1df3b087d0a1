//go:build linux

package trace

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/testenv"
)

// These tests hand requests to an observer directly. The tests of package launch trace real processes.

// sampleFolder returns a folder with a file, a script, a subfolder, and links to the subfolder and to itself.
func sampleFolder(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	testenv.Write(t, dir, map[string]string{"file": "", "sub/deep/file": "", "script": "#!" + dir + "/file -x\n"})
	for link, target := range map[string]string{"link": "sub/deep", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func openRequest(name string, flags uint64) request {
	r := opening(flags)
	r.name = name
	return r
}

func TestARequestIsRecordedAsTheKernelWouldResolveIt(t *testing.T) {
	dir := sampleFolder(t)
	type uses = map[string]Use
	for _, test := range []struct {
		request request
		want    uses
	}{
		{openRequest("file", unix.O_RDONLY), uses{"file": Read}},
		{openRequest("file", unix.O_RDWR), uses{"file": Read | Written}},
		{openRequest("file", unix.O_RDWR|unix.O_TRUNC), uses{"file": Written}},
		{openRequest("file", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL), uses{"file": Looked}},
		{openRequest("new", unix.O_WRONLY|unix.O_CREAT), uses{"new": Looked | Written}},
		{openRequest("no/such/file", unix.O_WRONLY|unix.O_CREAT), uses{"no": Looked}},
		{openRequest("link/file", unix.O_RDONLY), uses{"link": Looked, "sub/deep/file": Read}},
		// The parent of a link's target is not the link's own folder.
		{openRequest("link/../file", unix.O_RDONLY), uses{"link": Looked, "sub/file": Looked}},
		{openRequest("link", unix.O_PATH|unix.O_NOFOLLOW), uses{"link": Looked}},
		{openRequest("loop/file", unix.O_RDONLY), uses{"loop": Looked}},
		{openRequest("/proc/self/status", unix.O_RDONLY), uses{}},
		{request{name: "script", use: Executed}, uses{"script": Executed, "file": Executed}},
		{
			request{name: "sub/deep", use: Read | Written, moves: true},
			uses{"sub/deep": Looked | Listed | Written, "sub/deep/file": Read | Written},
		},
	} {
		test.request.dir = dir
		test.request.pid = os.Getpid()
		var o Observer
		o.use(test.request)
		got := uses{}
		for path, use := range o.Report().Uses {
			got[strings.TrimPrefix(path, dir+"/")] = use
		}
		if !maps.Equal(got, test.want) {
			t.Errorf("%+v: got %v, want %v", test.request, got, test.want)
		}
	}
}

func TestAProtectedFileCannotBeChangedThroughALink(t *testing.T) {
	dir := sampleFolder(t)
	o := Observer{Protects: func(path string) bool { return strings.HasPrefix(path, dir+"/sub/") }}
	for _, test := range []struct {
		request request
		allowed bool
	}{
		{request{name: "link/file", use: Read}, true},
		{request{name: "link/file", use: Written}, false},
		{request{name: "link/file", use: Removed}, false},
		{request{name: "link/file", use: Read, shares: true}, false},
		{request{name: "link/absent", use: Removed}, true},
		{request{name: "link", use: Removed}, true},
	} {
		test.request.dir = dir
		if got := o.use(test.request); got != test.allowed {
			t.Errorf("%+v: allowed is %v", test.request, got)
		}
	}
	if got := o.Report().Refused; !slices.Equal(got, []string{dir + "/sub/deep/file"}) {
		t.Errorf("refused %q", got)
	}
}

// failingFiles records what it is asked for, and cannot provide everything.
type failingFiles struct{ asked []string }

var errNoRoom = errors.New("no room")

func (f *failingFiles) Provide(path string, _ Use) error {
	f.asked = append(f.asked, path)
	return nil
}

func (*failingFiles) ProvideAll() error { return errNoRoom }

func TestFilesAreProvidedOnTheWayAndAllOnceBlind(t *testing.T) {
	dir := sampleFolder(t)
	var o Observer
	files := new(failingFiles)
	o.SetFiles(files)
	o.use(request{dir: dir, name: "link/file", use: Read})
	want := []string{dir + "/sub", dir + "/sub/deep", dir + "/sub/deep/file"}
	if !slices.Equal(files.asked, want) || o.Err() != nil {
		t.Errorf("asked for %q (%v), want %q", files.asked, o.Err(), want)
	}
	o.Blind("first")
	o.Blind("second")
	if reason := o.Report().Blind; reason != "first" || !errors.Is(o.Err(), errNoRoom) {
		t.Errorf("blind because of %q, with the error %v", reason, o.Err())
	}
}
