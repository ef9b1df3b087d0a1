package reporters

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/optbench/optbench/results"

	"github.com/optbench/optbench/results/compare"
)

func testSorting(b browser) {
	v := sample("sort", "gcc/pgo")
	// Times of other magnitudes have other suffixes.
	timeOf := func(row compare.Row) *compare.Metric {
		return &row.Metrics[slices.IndexFunc(row.Metrics, func(m compare.Metric) bool { return m.Unit == "sec/op" })]
	}
	timeOf(v.Tables[0].Rows[2]).Median.Center = 2.5
	pgo := timeOf(v.Tables[0].Rows[1])
	pgo.Net = pgo.Change
	b.open(v, "html", desktop)
	const names, time = "#s1 tbody th", "#s1 th:nth-child(2) button"
	declared := b.visible(names)
	b.click(time)
	b.expect(names, "gcc/pgo", netName, "gcc/O2", "gcc/O3", "gcc/Os", "gcc/O0", "gcc/lto")
	b.click(time)
	b.expect(names, "gcc/O0", "gcc/O2", "gcc/O3", "gcc/Os", "gcc/pgo", netName, "gcc/lto")
	b.expect("[aria-sort=descending]", "time")
	b.click(time)
	b.expect(names, declared...)
	b.click("#s1 th:nth-child(4) button")
	b.expect("#s1 tr:not(.attached) td:nth-child(4)", "-23.1%", "-0.2%", "+0.2%", "+1149%", "", "")
	b.click(".heat th button")
	b.expect(".heat tbody th", "parse", "sort", "geomean")
}

func testFiltering(b browser) {
	b.open(sample("sort", "gcc/pgo"), "html", desktop)
	all := b.visible("h2, tbody th")
	b.filter("WORSE")
	b.expect("tbody th", "sort", "geomean", "gcc/O0", "time against gcc/O2", "gcc/O0")
	b.expect("#s2 :is(h2, svg)")
	b.filter("parse pgo")
	b.expect(":is(#s1, #s2) tbody th", "gcc/pgo")
	b.expect(".heat tbody th", "parse")
	b.filter("nothing")
	b.expect("tbody th")
	if !strings.HasPrefix(b.visible("output")[0], "0 of ") {
		b.Errorf("the count is %q", b.visible("output"))
	}
	b.filter("")
	b.expect("h2, tbody th", all...)

	b.open(sampleHistory("sort"), "html", desktop)
	b.filter("steady")
	b.expect("figcaption b, tbody th", "steady", "steady")
}

// A composed document is a page made for one test.
type composed struct {
	Document
	parts func(p page)
}

func (composed) title() string    { return "composed" }
func (c composed) compose(p page) { c.parts(p) }

func testSortingRunsAndCommits(b browser) {
	g := grid{header: []string{"series", "run", "commits", "day"}, rows: []gridRow{
		{name: "a", cells: []string{"50", "9e99999..1234567", "2026-11-02"}},
		{name: "b", cells: []string{"42-59", "0abcdef..1234567", "2026-01-30"}},
		{name: "c", cells: []string{"25", "1234567..0abcdef", "2026-10-03"}},
	}}
	b.open(composed{parts: func(p page) { p.table(g) }}, "html", desktop)
	for column, want := range map[int][]string{2: {"c", "b", "a"}, 3: {"b", "a", "c"}, 4: {"b", "c", "a"}} {
		b.click(fmt.Sprintf("th:nth-child(%d) button", column))
		b.expect("tbody th", want...)
	}
}

func testTotalsStayLast(b browser) {
	for document, total := range map[string]string{"explain": "total", "claim": "geomean"} {
		b.open(illustratedDocuments[document]("sort"), "html", desktop)
		for _, column := range []int{1, 1, 2, 2} {
			b.click(fmt.Sprintf("#s1 th:nth-child(%d) button", column))
			b.expect("#s1 tbody tr:last-child th", total)
		}
	}
}

func testFilteringTheHeatMap(b browser) {
	b.open(sample("sort", "gcc/pgo"), "html", desktop)
	const matching = ".heat td:not(.unmatched)"
	b.filter("worse")
	b.expect(matching, "✗ +1149%", "✗ +1149% (1 of 2)")
	b.filter("unresolved")
	b.expect(".heat tbody th", "sort", "geomean")
	// Its row has a tile that is worse, but another variant's.
	b.filter("pgo worse")
	b.expect(".heat")
	b.filter("")
	b.expect(".heat .unmatched")
}

func testFilteringClaims(b browser) {
	contest := []results.Contest{{Of: "gcc/pgo", Vs: "gcc/O2", Workloads: []string{"sort"}}}
	b.open(sampleClaims("sort",
		results.Claim{Says: "modest", Least: 0.2, Contests: contest},
		results.Claim{Says: "bold", Least: 0.9, Contests: contest},
	), "html", desktop)
	for verdict, says := range map[string]string{"confirmed": "modest", "refuted": "bold"} {
		b.filter(verdict)
		b.expect("h2, main summary", "“"+says+"” "+verdict)
		if count := b.visible("output")[0]; !strings.HasPrefix(count, "1 of ") {
			b.Errorf("%s counts %q", verdict, count)
		}
	}
}

func testFilteringFoldsAndNotes(b browser) {
	b.open(sampleGate("sort"), "html", desktop)
	unfiltered := b.visible("tbody th, h3")
	b.filter("parse")
	b.expect("tbody th", "parse")
	if headings := b.visible("h3"); len(headings) != 1 || !strings.HasPrefix(headings[0], "parse") {
		b.Errorf("the folds show %q", headings)
	}
	b.filter("")
	b.expect("tbody th, h3", unfiltered...)

	b.open(composed{parts: func(p page) {
		for _, word := range []string{"kernel", "compiler"} {
			p.heading("Upgrades", "")
			p.notes([]string{word})
		}
		p.heading("Series", "")
		p.table(grid{header: []string{"series", "runs"}, rows: []gridRow{{name: "a", cells: []string{"1"}}}})
	}}, "html", desktop)
	b.filter("kernel")
	b.expect("h2, li", "Upgrades", "kernel")
}

func testTypingDoesNotScroll(b browser) {
	b.open(longTable, "html", desktop)
	evaluate[bool](b, `document.querySelector("input").focus(); scrollTo(0, 600); true`)
	b.check(chromedp.Do(b.ctx, chromedp.KeyEvent("row")))
	b.expect("output", "120 of 120 rows")
	if y := evaluate[float64](b, "scrollY"); y != 600 {
		b.Errorf("three keys scrolled the page from 600 to %v", y)
	}
}

func testLinks(b browser) {
	b.open(composed{parts: func(p page) {
		p.table(grid{header: []string{"workload", "n"}, rows: []gridRow{{name: "folded", cells: []string{"7"}}}})
		for _, title := range []string{"first", "second", "third"} {
			p.heading(title, "")
			p.log(strings.Repeat("line\n", 60))
		}
		p.fold("More", func() {
			p.heading("folded", "")
			p.log(strings.Repeat("line\n", 60))
		})
	}}, "html", desktop)
	arrives := func(link, heading string) {
		b.Helper()
		b.click(link)
		if got := b.inView("h1, h2, h3"); len(got) == 0 || got[0] != heading {
			b.Errorf("%s leads to %q, want %q", link, got, heading)
		}
	}
	b.filter("first")
	b.expect("nav .filtered", "second", "third", "More")
	arrives(`nav [href="#s2"]`, "second")
	arrives("#s2 .back", "composed")
	b.filter("7")
	arrives("tbody a", "folded")
}

// longTable is several windows tall, in two groups.
var longTable = composed{parts: func(p page) {
	g := grid{header: []string{"variant", "a column whose title is wider than a phone has room for"}}
	for _, group := range []string{"first", "second"} {
		g.rows = append(g.rows, gridRow{name: group})
		g.rows = append(g.rows, slices.Repeat([]gridRow{{name: "row", cells: []string{"1"}}}, 60)...)
	}
	p.heading("Long", "")
	p.table(g)
}}

func testLongTablesKeepTheirTitles(b browser) {
	for _, s := range []screen{desktop, {width: 360}, {width: 1280, noScripts: true}} {
		b.open(longTable, "html", s)
		evaluate[bool](b, `document.querySelectorAll("tr")[100].scrollIntoView({block: "center"}); true`)
		got := b.inView("thead th:first-child, .group th")
		if !slices.Equal(got, []string{"variant", "second"}) {
			b.Errorf("%+v: far down the table, the titles in view are %q", s, got)
		}
	}
}

func testPointsOfAHistory(b browser) {
	h := sampleHistory("sort")
	for i, run := range h.Runs {
		run.Started = time.Date(2026, time.March, 1+i, 12, 0, 0, 0, time.UTC)
		run.Commit = fmt.Sprintf("%07dabcdef", i)
	}
	b.open(h, "html", desktop)
	b.click("#s1 .strips rect:nth-child(45)")
	b.expect("figure output", "run 44 (2026-04-14) at 0000044: "+seconds(h.Trends[0].Points[44].Value))
	// Its values lie within about 1% of each other.
	if steady := b.boxes(`[aria-label=steady] path[class=data]`)[0]; steady.Height > 20 {
		b.Errorf("noise is %v pixels tall", steady.Height)
	}
}

func testFlameGraphsShareAScale(b browser) {
	b.open(sampleFlames("sort"), "html", desktop)
	roots := b.boxes(`svg.cut[y="0"] rect`)
	if len(roots) != 2 || math.Abs(roots[1].Width/roots[0].Width-3.0/5) > 0.01 {
		b.Errorf("5 s and 3 s are drawn as %+v", roots)
	}
}

func testAssembly(b browser) {
	b.open(sampleFlames("sort"), "html", desktop)
	b.expect(".listing .hot", "62%*", "L1:", "div %esi")
	b.expect(".listing .code:has(i)", "js L7 (not shown)")
	weights := evaluate[[]string](b, `[".code.hot", ".code:not(.hot)"].map(
		selector => getComputedStyle(document.querySelector(selector)).fontWeight)`)
	if !slices.Equal(weights, []string{"700", "400"}) {
		b.Errorf("a hot line and another weigh %q", weights)
	}
	// Each build has an L1 of its own.
	b.click(".listing td:last-child a")
	b.expect(":target + td", "div %esi")
}

func testDateAndFlags(b browser) {
	run, gate := sample("sort", "gcc/pgo"), sampleGate("sort")
	for _, v := range []View{run, gate.View} {
		v.Run.Started = time.Date(2026, time.March, 4, 6, 7, 0, 0, time.FixedZone("", 3600))
		for _, w := range v.Run.Tables {
			w.Cell("gcc/pgo").Flags = []string{"-O2", "-DTAG=<b>", "+pgo"}
		}
	}
	for _, d := range []Document{run, gate} {
		b.open(d, "html", desktop)
		b.expect("h1 small", "2026-03-04 05:07 UTC")
		b.expect("tr:has(td.prose) > *", "gcc/pgo", "-O2 '-DTAG=<b>' +pgo")
	}
}

func testSeveralExplanations(b browser) {
	all := append(sampleFlames("sort"), sampleFlames("scan")...)
	all[1].Workload = "other"
	b.open(all, "html", desktop)
	b.expect("#s0 td.worse", "worse", "worse")
	b.filter("other noisy")
	b.expect("main summary, tbody th", "other", "noisy")
	b.filter("")
	b.click("#s0 tr:last-child a")
	b.expect(":target summary", "other")
}
