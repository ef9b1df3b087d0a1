package profile

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
)

// callProfile returns a file with one sample of a call, after any change.
func callProfile(t *testing.T, change func(*pprof.Profile)) []byte {
	t.Helper()
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}}}
	for i, name := range []string{"main.work", "main.main"} {
		f := &pprof.Function{ID: uint64(i + 1), Name: name, StartLine: 10}
		p.Function = append(p.Function, f)
		p.Location = append(p.Location, &pprof.Location{ID: f.ID, Line: []pprof.Line{{Function: f, Line: 12}}})
	}
	p.Sample = []*pprof.Sample{{Location: p.Location, Value: []int64{7}}}
	change(p)
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestProfilesThatCannotGuideGoAreRefused(t *testing.T) {
	sound := callProfile(t, func(*pprof.Profile) {})
	for _, c := range []struct {
		data []byte
		want string
	}{
		{sound, ""},
		{nil, "empty"},
		{sound[:len(sound)/2], "cut short"},
		{[]byte("GO PREPROFILE V1\n"), "not in pprof's format"},
		{callProfile(t, func(p *pprof.Profile) { p.Sample = nil }), "no samples"},
		{callProfile(t, func(p *pprof.Profile) { p.SampleType[0].Type = "alloc_objects" }), "not of CPU time"},
		{callProfile(t, func(p *pprof.Profile) { p.Function[0].StartLine, p.Function[1].StartLine = 0, 0 }), "start lines"},
		{callProfile(t, func(p *pprof.Profile) { p.Sample[0].Location = p.Location[:1] }), "no calls"},
		{callProfile(t, func(p *pprof.Profile) { p.Sample[0].Value[0] = 0 }), "no calls"},
	} {
		path := filepath.Join(t.TempDir(), "default.pgo")
		if err := os.WriteFile(path, c.data, 0o666); err != nil {
			t.Fatal(err)
		}
		p, err := ReadCPUProfile(path)
		switch {
		case c.want == "" && (err != nil || p.Samples() != 7):
			t.Errorf("a sound profile gave %v and %v", p, err)
		case c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)):
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestGoFunctionsAreToldFromTheStandardLibrarys(t *testing.T) {
	for name, want := range map[string]bool{
		"runtime.mallocgc":                        true,
		"encoding/json.(*Decoder).Decode":         true,
		"vendor/golang.org/x/net/idna.ToASCII":    true,
		"slices.Sort[go.shape.example.com/a.Key]": true,
		"cmpbody":         true,
		"main.main":       false,
		"example.com/a.F": false,
		"app/parse.F":     false,
		"app.F":           false,
	} {
		if got := isStandard(name, []string{"app"}); got != want {
			t.Errorf("%s is standard: %t, want %t", name, got, want)
		}
	}
}
