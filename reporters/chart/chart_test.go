package chart

import (
	"encoding/xml"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func spell(x float64) string { return fmt.Sprintf("%.3g", x) }

func timeline(values []float64, events ...Event) Timeline {
	return Timeline{Values: values, Events: events, Spell: spell, Name: strconv.Itoa, Describe: strconv.Itoa, Tips: 100}
}

func TestAnyNumbersAndNamesGiveWellFormedSVG(t *testing.T) {
	number := rapid.OneOf(
		rapid.Float64Range(0, 3),
		rapid.Float64Range(-1e18, 1e18),
		rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1), math.Inf(-1)}),
	)
	rapid.Check(t, func(t *rapid.T) {
		x := func() float64 { return number.Draw(t, "x") }
		var ratios []Ratio
		var samples []Samples
		var points []Point
		heat := Heat{Columns: []HeatColumn{{"a", true}}}
		for _, name := range rapid.SliceOfN(rapid.String(), 0, 4).Draw(t, "names") {
			ratios = append(ratios, Ratio{name, name, x(), x(), x(), Worse, Band{x(), x(), name}})
			samples = append(samples, Samples{name, rapid.SliceOf(number).Draw(t, "values")})
			points = append(points, Point{name, x(), x(), x(), x(), Same})
			heat.Rows = append(heat.Rows, HeatRow{name, []Tile{{name, Better, x()}}, name == ""})
		}
		series := timeline(rapid.SliceOf(number).Draw(t, "runs"), Event{0, 1, "<", "&", Worse})
		var figures []Figure
		for _, d := range []Drawing{
			Ratios(ratios), Distributions(samples, spell), Rounds(samples, spell), Scatter(points, spell, spell),
			heat.Draw(), series.Draw(),
		} {
			figures = append(figures, Figure{Drawing: d})
		}
		var text strings.Builder
		if err := WriteSVG(&text, "", figures); err != nil {
			t.Fatal(err)
		}
		if err := xml.Unmarshal([]byte(text.String()), new(struct{})); err != nil || lost.MatchString(text.String()) {
			t.Fatalf("%v in %s", err, text.String())
		}
	})
}

// lost matches a place that is no number, or far off the drawing.
var lost = regexp.MustCompile(` (x|y|d|x1|x2|width)="[^"]*(NaN|Inf|\d{6})`)

// places returns the first group of each match, as a number.
func places(t *testing.T, d Drawing, pattern string) (xs []float64) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(d.body, -1) {
		x, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			t.Fatal(err)
		}
		xs = append(xs, x)
	}
	if xs == nil {
		t.Fatalf("no %s in %s", pattern, d.body)
	}
	return xs
}

func TestARatioLiesWhereItsAxisSays(t *testing.T) {
	d := Ratios([]Ratio{{Center: 1.1, Lo: 1.05, Hi: 1.15, Tone: Worse, Band: Band{From: 0.95, To: 1.05}}})
	tick := func(label string) float64 {
		return places(t, d, `<text x="([\d.]+)%"[^>]*>`+regexp.QuoteMeta(label)+`<`)[0]
	}
	for label, pattern := range map[string]string{
		"+10%": `<svg x="([\d.]+)%"`,
		"+5%":  `x1="([\d.]+)%"[^>]*thick`,
		"+15%": `x2="([\d.]+)%"[^>]*thick`,
		"-5%":  `<rect x="([\d.]+)%"`,
		"0":    `x1="([\d.]+)%"[^>]*axis`,
	} {
		if got := places(t, d, pattern)[0]; math.Abs(got-tick(label)) > 0.02 {
			t.Errorf("%s is at %v, and the tick %s at %v", pattern, got, label, tick(label))
		}
	}
}

func TestAFrameLiesUnderItsCallerAndSaysItsTone(t *testing.T) {
	hot := &Frame{Label: "hot", Weight: 3, Tile: Tile{Tone: Worse, Ratio: 2}}
	d := Flame(&Frame{Weight: 10, Callees: []*Frame{{Weight: 2}, {Weight: 6, Callees: []*Frame{hot}}}}, 10)
	if !regexp.MustCompile(`<svg x="20%" y="40" width="30%".*worse.*>✗ hot<`).MatchString(d.body) || d.height != 60 {
		t.Errorf("%d pixels of %s", d.height, d.body)
	}
}

func TestAChangeIsShadedWhereItsRunsAre(t *testing.T) {
	d := timeline([]float64{1, 1, math.NaN(), 2, 2}, Event{From: 1, To: 3, Label: "+100%", Tone: Worse}).Draw()
	dots := places(t, d, `M(\d+) \d+h`)
	from, width := places(t, d, `<rect x="([\d.]+)`)[0], places(t, d, `<rect [^>]*width="([\d.]+)`)[0]
	if len(dots) != 4 || math.Abs(dots[1]/10-from) > 0.1 || math.Abs(dots[2]/10-from-width) > 0.1 {
		t.Errorf("runs at %v, and the change from %v%% for %v%%", dots, from, width)
	}
}

func TestEveryTickHasItsLabel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ratio := rapid.Float64Range(0.2, 6)
		band := Band{From: ratio.Draw(t, "from"), To: math.Inf(1)}
		d := Ratios([]Ratio{{Center: ratio.Draw(t, "center"), Band: band}})
		rules := regexp.MustCompile(`d="([^"]*)" class="rule"`).FindStringSubmatch(d.body)
		ticks, labels := strings.Count(rules[1], "M"), strings.Count(d.body, `class="faint`)
		if ticks != labels || !regexp.MustCompile(`>(0|×1)<`).MatchString(d.body) {
			t.Fatalf("%d ticks, %d labels, and no change must be one: %s", ticks, labels, d.body)
		}
	})
}

func TestABandIsLabelledOnlyIfAllRowsShareIt(t *testing.T) {
	rows := []Ratio{{Band: Band{To: 1.05, Label: "limit: 5%"}}, {Band: Band{To: 1.1, Label: "limit: 10%"}}}
	if !strings.Contains(Ratios(rows[:1]).body, ">limit: 5%<") || strings.Contains(Ratios(rows).body, "limit") {
		t.Error("one limit needs its label, and two have none in common")
	}
}

func TestASpikeKeepsItsTooltipAmongManyRuns(t *testing.T) {
	values := slices.Repeat([]float64{1}, 5000)
	values[1234] = 9
	body := timeline(values).Draw().body
	if tips := strings.Count(body, "<title>"); tips > 100 || !strings.Contains(body, "<title>1234: 9<") {
		t.Errorf("%d tooltips in %s", tips, body)
	}
}

func TestAColumnIsAsWideAsItsTiles(t *testing.T) {
	tile := Tile{Text: "+1149%* (11 of 12)", Tone: Worse}
	d := Heat{Columns: []HeatColumn{{Name: "a"}}, Rows: []HeatRow{{Tiles: []Tile{tile}}}}.Draw()
	if float64(d.MinWidth) < textWidth(tile.Label()) {
		t.Errorf("%q has %d pixels", tile.Label(), d.MinWidth)
	}
}

func TestThinningKeepsEverySpike(t *testing.T) {
	values := slices.Repeat([]float64{1}, 5000)
	values[1234], values[4321], values[0] = 9, 0.1, math.NaN()
	kept := outline(values, 60)
	if len(kept) > 120 || !slices.Contains(kept, 1234) || !slices.Contains(kept, 4321) || slices.Contains(kept, 0) ||
		!slices.IsSorted(kept) {
		t.Errorf("kept %v", kept)
	}
}

func TestEachToneHasItsOwnShape(t *testing.T) {
	looks := map[string]bool{}
	for tone := range shapes {
		var c canvas
		c.mark(0, 0, tone)
		looks[strings.NewReplacer(string(tone), "", " ", "").Replace(c.String())] = true
	}
	if len(looks) != len(shapes) {
		t.Errorf("without colour there are only %v", looks)
	}
}
