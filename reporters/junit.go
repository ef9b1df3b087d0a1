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

// A Judged is a document that a CI job ends on.
type Judged interface {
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
			c := testCase{class: t.Name, name: row.Variant, standing: passing}
			switch change := row.Metric(t.Primary()).Change; {
			case change != nil:
				size := phrase.Percent(change.Ratio.Center)
				c.message = fmt.Sprintf("%s against %s: %s", size, row.Baseline, change.Verdict)
			case row.Status != results.OK:
				c.message = string(row.Status) + ": " + row.Reason
				c.standing = broken
				if row.Status == results.Skipped {
					c.standing = waived
				}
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
	suite := junitSuite{Name: d.title()}
	counts := map[standing]int{}
	for _, c := range d.(tested).cases() {
		counts[c.standing]++
		one := junitCase{Class: Printable(c.class), Name: Printable(c.name)}
		message := Printable(c.message)
		if c.standing == passing {
			one.Output = message
		} else {
			one.Problem = &junitProblem{xml.Name{Local: string(c.standing)}, message, message}
		}
		suite.Cases = append(suite.Cases, one)
	}
	suite.Tests = len(suite.Cases)
	suite.Failures = counts[failing]
	suite.Errors = counts[broken]
	suite.Skipped = counts[waived]
	text, err := xml.MarshalIndent(suite, "  ", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s<testsuites>\n%s\n</testsuites>\n", xml.Header, text)
	}
	return err
}

var (
	annotationKinds    = map[standing]string{failing: "error", broken: "error", waived: "warning"}
	annotationText     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotate writes what did not pass as GitHub's workflow commands.
func Annotate(w io.Writer, d Judged) error {
	// GitHub keeps ten of each kind for a step.
	const most = 10
	var text strings.Builder
	counts := map[string]int{}
	for _, c := range d.cases() {
		kind := annotationKinds[c.standing]
		counts[kind]++
		if kind != "" && counts[kind] <= most {
			title := annotationProperty.Replace(Inert(c.class + ": " + c.name))
			fmt.Fprintf(&text, "::%s title=%s::%s\n", kind, title, annotationText.Replace(Inert(c.message)))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
