package reporters

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/optbench/optbench/internal/testenv"
)

// A browser is a tab of Chromium, which shows files.
type browser struct {
	*testing.T
	ctx context.Context
	*traces
}

// traces holds what a page did besides being shown.
type traces struct {
	sync.Mutex
	requests, complaints []string
}

func (r *traces) record(event any) {
	r.Lock()
	defer r.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		r.requests = append(r.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		r.complaints = append(r.complaints, e.ExceptionDetails.Text)
	case *log.EventEntryAdded:
		// The page's policy stops a request before it is made, and says so here.
		r.complaints = append(r.complaints, e.Entry.Text)
	}
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Lacks(t, "chromium")
	}
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(5*time.Minute),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := browser{t, ctx, new(traces)}
	b.check(chromedp.Listen(ctx, b.record))
	return b
}

func (b browser) run(name string, test func(b browser)) {
	b.Run(name, func(t *testing.T) { test(browser{t, b.ctx, b.traces}) })
}

func (b browser) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A screen is how a reader's browser is set.
type screen struct {
	width           int64
	dark, noScripts bool
}

var desktop = screen{width: 1280}

// open shows a document in a format, and fails if that loads anything else.
func (b browser) open(d Document, format string, s screen) {
	b.Helper()
	path := filepath.Join(b.TempDir(), "page."+format)
	b.check(os.WriteFile(path, []byte(render(b.T, format, d)), 0o644))
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if s.dark {
		scheme.Value = "dark"
	}
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media)
	b.check(err)
	scripts := emulation.SetScriptExecutionDisabledParams{Value: s.noScripts}
	_, err = chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, scripts)
	b.check(err)
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(s.width, 800), chromedp.Navigate("file://"+path)))
	b.Lock()
	defer b.Unlock()
	if !slices.Equal(b.requests, []string{"file://" + path}) || b.complaints != nil {
		b.Errorf("requests %q, complaints %q", b.requests, b.complaints)
	}
	b.requests, b.complaints = nil, nil
}

func evaluate[T any](b browser, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	b.check(err)
	return value
}

// visible returns the text of each element that matches and can be seen.
func (b browser) visible(selector string) []string {
	b.Helper()
	const texts = `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent.trim())`
	return evaluate[[]string](b, fmt.Sprintf(texts, selector))
}

func (b browser) expect(selector string, want ...string) {
	b.Helper()
	if got := b.visible(selector); !slices.Equal(got, want) {
		b.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

func (b browser) click(selector string) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, chromedp.Click(chromedp.CSS(selector))))
}

// filter types over what the filter holds.
func (b browser) filter(text string) {
	b.Helper()
	evaluate[bool](b, `document.querySelector("input").select(); true`)
	b.check(chromedp.Do(b.ctx, chromedp.SendKeys(chromedp.CSS("input"), "\b"+text)))
}

// A box is an element's size in pixels.
type box struct {
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

func (b browser) boxes(selector string) []box {
	b.Helper()
	const boxes = `[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect().toJSON())`
	return evaluate[[]box](b, fmt.Sprintf(boxes, selector))
}

// inView returns the text of each element that matches, lies in the window and has nothing on top of it.
func (b browser) inView(selector string) []string {
	b.Helper()
	const texts = `[...document.querySelectorAll(%q)].filter(e => {
		const box = e.getBoundingClientRect();
		return e.contains(document.elementFromPoint(box.left + 4, box.top + box.height / 2));
	}).map(e => e.textContent.trim())`
	return evaluate[[]string](b, fmt.Sprintf(texts, selector))
}

const (
	unfold = `document.querySelectorAll("details").forEach(d => d.open = true); true`
	// misplaced lists the labels of charts that are small, off the page or on top of each other.
	misplaced = `[...document.querySelectorAll("figure:not(:has(> svg[style])) > svg")].flatMap(svg => {
		const labels = [...svg.querySelectorAll(":not(.cut) > text")].map(e => [e.textContent, e.getBoundingClientRect()]);
		const overlap = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 4 && b.top < a.bottom - 4;
		return labels.filter(([, a], i) => a.height < 11 || a.left < 0 || a.right > innerWidth || labels.slice(0, i).some(([, b]) => overlap(a, b)))
			.map(([text]) => svg.ariaLabel + ": " + text);
	})`
	// contrast is the least ratio of luminance, as WCAG defines it, of any text to the card under it.
	contrast = `{
		const luminance = color => color.match(/[\d.]+/g).slice(0, 3).map(v => v / 255).map(v => v <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4)
			.reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
		const card = luminance(getComputedStyle(document.querySelector("section")).backgroundColor);
		const inks = [...document.querySelectorAll("section :is(p, li, a, td, th, figcaption, text)")].map(e => luminance(getComputedStyle(e)[e.tagName == "text" ? "fill" : "color"]));
		[card, Math.min(...inks.map(ink => Math.max(ink / card, card / ink)))];
	}`
)

// hostile would break out of an element, an attribute or a style sheet.
const hostile = `<script>document.title="x"</script>"'><img src=x>&amp;]]>`

func TestPagesInChromium(t *testing.T) {
	b := newBrowser(t)
	b.run("sorting", testSorting)
	b.run("sorting runs and commits", testSortingRunsAndCommits)
	b.run("totals stay last", testTotalsStayLast)
	b.run("filtering", testFiltering)
	b.run("filtering the heat map", testFilteringTheHeatMap)
	b.run("filtering claims", testFilteringClaims)
	b.run("filtering folds and notes", testFilteringFoldsAndNotes)
	b.run("typing does not scroll", testTypingDoesNotScroll)
	b.run("links", testLinks)
	b.run("long tables keep their titles", testLongTablesKeepTheirTitles)
	b.run("a history's points", testPointsOfAHistory)
	b.run("flame graphs share a scale", testFlameGraphsShareAScale)
	b.run("several explanations", testSeveralExplanations)
	b.run("date and flags", testDateAndFlags)
	b.run("assembly", testAssembly)
	for name, document := range illustratedDocuments {
		b.run(name, func(b browser) {
			testLayout(b, document("sort"))
			testLayout(b, document(strings.Repeat("long-name-", 12)))
			testNamesStayText(b, document(hostile))
		})
	}
}

func testLayout(b browser, d Document) {
	const content = "h2, p, li, td, text, pre"
	b.open(d, "html", desktop)
	evaluate[bool](b, unfold)
	scripted := b.visible(content)
	for _, s := range []screen{{width: 360, noScripts: true}, {width: 360, dark: true}, desktop} {
		b.open(d, "html", s)
		evaluate[bool](b, unfold)
		if s.noScripts {
			b.expect("input, button")
			b.expect(content, scripted...)
		}
		if width := evaluate[int64](b, "document.documentElement.scrollWidth"); width > s.width {
			b.Errorf("%+v: the page is %d pixels wide", s, width)
		}
		if labels := evaluate[[]string](b, misplaced); len(labels) > 0 || len(b.visible("svg text")) == 0 {
			b.Errorf("%+v: no labels, or misplaced ones: %q", s, labels)
		}
		if got := evaluate[[]float64](b, contrast); got[0] < 0.5 != s.dark || got[1] < 4.5 {
			b.Errorf("%+v: the background's luminance is %.2f, and the least contrast %.1f", s, got[0], got[1])
		}
	}
}

func testNamesStayText(b browser, d Document) {
	for format, scripts := range map[string]int{"html": 1, "svg": 0} {
		b.open(d, format, desktop)
		if n := evaluate[int](b, `document.querySelectorAll("script, img, parsererror").length`); n != scripts {
			b.Errorf("%s has %d scripts, images and errors", format, n)
		}
		if !strings.Contains(evaluate[string](b, "document.documentElement.textContent"), hostile) {
			b.Errorf("%s lacks the name", format)
		}
	}
}
