package reporters

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
)

// A tested document is a list of things that pass or do not.
type tested interface{ cases() []testCase }

// A Verdict is a document that a CI job ends on.
type Verdict interface {
	Document
	tested
}

// A standing is how a case fared, by the name of JUnit's element.
type standing string

const (
	passing standing = ""
	failing standing = "failure"
	broken  standing = "error"
	waived  standing = "skipped"
)

type testCase struct {
	class, name string
	standing    standing
	message     string
}

func (v View) cases() (cases []testCase) {
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			c := testCase{t.Name, row.Variant, broken, string(row.Status) + ": " + row.Reason}
			if change := row.Metric(t.Primary()).Change; change != nil {
				c.standing, c.message = passing, fmt.Sprintf(
					"%s against %s: %s",
					phrase.Percent(change.Ratio.Center),
					row.Baseline,
					change.Verdict,
				)
			} else if row.Status == results.OK {
				c.standing, c.message = passing, ""
			} else if row.Status == results.Skipped {
				c.standing = waived
			}
			cases = append(cases, c)
		}
	}
	return cases
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string `xml:"classname,attr"`
	Name    string `xml:"name,attr"`
	Problem *junitProblem
	Output  string `xml:"system-out,omitempty"`
}

type junitProblem struct {
	XMLName xml.Name
	Message string `xml:"message,attr"`
	// GitLab shows the text alone.
	Text string `xml:",chardata"`
}

func writeJUnit(w io.Writer, d Document, _ Style) error {
	suite, counts := junitSuite{Name: d.title()}, map[standing]int{}
	for _, c := range d.(tested).cases() {
		one := junitCase{Class: Printable(c.class), Name: Printable(c.name), Output: Printable(c.message)}
		if counts[c.standing]++; c.standing != passing {
			one.Problem, one.Output = &junitProblem{xml.Name{Local: string(c.standing)}, one.Output, one.Output}, ""
		}
		suite.Cases = append(suite.Cases, one)
	}
	suite.Tests, suite.Failures, suite.Errors, suite.Skipped = len(
		suite.Cases,
	), counts[failing], counts[broken], counts[waived]
	text, err := xml.MarshalIndent(suite, "  ", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s<testsuites>\n%s\n</testsuites>\n", xml.Header, text)
	}
	return err
}

var (
	annotationText     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotate writes what did not pass as GitHub's workflow commands.
func Annotate(w io.Writer, d Verdict) error {
	// GitHub keeps ten of each kind for a step.
	const most = 10
	var text strings.Builder
	counts := map[string]int{}
	for _, c := range d.cases() {
		kind := map[standing]string{failing: "error", broken: "error", waived: "warning"}[c.standing]
		if counts[kind]++; kind != "" && counts[kind] <= most {
			fmt.Fprintf(
				&text,
				"::%s title=%s::%s\n",
				kind,
				annotationProperty.Replace(Inert(c.class+": "+c.name)),
				annotationText.Replace(Inert(c.message)),
			)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
