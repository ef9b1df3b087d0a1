package fortran

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Span is the first and last line of a construct.
type Span struct{ First, Last int }

// These match a squeezed statement.
var (
	// doStatement has the label that ends the loop, and then its control.
	doStatement = regexp.MustCompile(`^(?:[a-z]\w*:)?do(\d*),?(|(?:while|concurrent)\(.*\)|[a-z][\w$]*=.*)$`)
	endDo       = regexp.MustCompile(`^enddo\w*$`)

	procedureStatement = regexp.MustCompile(
		`^(?:program|moduleprocedure|[^'"=]*?(?:\(.*?\)[a-z]*?)?(?:subroutine|function))([a-z][\w$]*?)(?:(?:bind)?\(.*)?$`,
	)
	endUnit = regexp.MustCompile(
		`^end(?:(?:program|(?:sub)?module|subroutine|function|procedure|blockdata)[\w$]*)?$`,
	)
	interfaceStart = regexp.MustCompile(
		`^(?:abstract)?interface(?:[a-z][\w$]*|(?:operator|assignment|read|write)\(.*\))?$`,
	)
)

// Loops gives the DO loops of a source, each before those inside it.
func Loops(text string, d Dialect) (loops []Span) {
	type openLoop struct{ index, label int }
	var open []openLoop
	for s := range Statements(text, d) {
		squeezed := s.Squeezed()
		if m := doStatement.FindStringSubmatch(squeezed); m != nil && isLoopControl(m[2]) {
			label, _ := strconv.Atoi(m[1])
			open = append(open, openLoop{len(loops), label})
			loops = append(loops, Span{s.Line, s.Last})
			continue
		}
		// Several loops may end at one label, but an END DO without theirs ends only one.
		for isEndDo := endDo.MatchString(squeezed); len(open) > 0; isEndDo = false {
			innermost := open[len(open)-1]
			if !isEndDo && (s.Label == 0 || s.Label != innermost.label) {
				break
			}
			loops[innermost.index].Last = s.Last
			open = open[:len(open)-1]
		}
	}
	return loops
}

// isLoopControl tells "i=1,n" from the end of an assignment to a variable whose name starts with "do".
func isLoopControl(control string) bool {
	depth, assigns := 0, false
	for _, r := range control {
		switch {
		case r == '\'', r == '"':
			return !assigns
		case r == '(', r == '[':
			depth++
		case r == ')', r == ']':
			depth--
		case r == '=' && depth == 0:
			assigns = true
		case r == ',' && depth == 0:
			return true
		}
	}
	return !assigns
}

// A Procedure is a subroutine, a function or a main program.
type Procedure struct {
	// Name starts with those of the module and the procedure that hold it, as in "grid::refine".
	Name string
	Span
	// Code holds its squeezed statements, without those of the procedures that it contains.
	Code string
}

// Procedures lists those of a source, and gives the code outside them.
func Procedures(text string, d Dialect) (procedures []Procedure, rest string) {
	var r procedureReader
	for s := range Statements(text, d) {
		r.read(s)
	}
	slices.SortStableFunc(r.found, func(a, b Procedure) int { return a.First - b.First })
	return r.found, strings.Join(r.rest, "\n")
}

type procedureReader struct {
	found []Procedure
	rest  []string
	// open holds the units that have begun and not ended, the outermost first.
	open []*unit
	// interfaces counts the interface blocks that are open. The procedures in them are only declared.
	interfaces int
}

// A unit is a procedure, or a module that may hold some.
type unit struct {
	name     string
	first    int
	isModule bool
	// contains says that the procedures which it holds may begin.
	contains bool
	code     []string
}

func (r *procedureReader) read(s Statement) {
	squeezed := s.Squeezed()
	if r.interfaces == 0 && (len(r.open) == 0 || r.open[len(r.open)-1].contains) {
		r.begin(squeezed, s.Line)
	}
	current := r.open[len(r.open)-1]
	current.code = append(current.code, strconv.Itoa(s.Label)+squeezed)
	switch {
	case interfaceStart.MatchString(squeezed):
		r.interfaces++
	case r.interfaces > 0:
		if strings.HasPrefix(squeezed, "endinterface") {
			r.interfaces--
		}
	case squeezed == "contains":
		current.contains = true
	case strings.HasPrefix(squeezed, "endtype"):
		// That CONTAINS was the type's.
		current.contains = false
	case endUnit.MatchString(squeezed):
		r.open = r.open[:len(r.open)-1]
		if current.isModule {
			r.rest = append(r.rest, current.code...)
		} else {
			r.found = append(
				r.found,
				Procedure{current.name, Span{current.first, s.Last}, strings.Join(current.code, "\n")},
			)
		}
	}
}

// begin opens the unit that a statement starts, if it does. At the top of a file, any statement does.
func (r *procedureReader) begin(squeezed string, line int) {
	isTop := len(r.open) == 0
	// gfortran gives this name to a main program that has none.
	u := &unit{name: "MAIN__", first: line}
	module := moduleStatement.FindStringSubmatch(squeezed)
	if module == nil {
		module = submoduleStatement.FindStringSubmatch(squeezed)
	}
	procedure := procedureStatement.FindStringSubmatch(squeezed)
	switch {
	case isTop && module != nil:
		u.name, u.isModule = module[1], true
	case isTop && strings.HasPrefix(squeezed, "blockdata"):
		u.isModule = true
	case procedure != nil && !strings.HasPrefix(squeezed, "end") && !strings.Contains(squeezed, "::"):
		u.name = procedure[1]
	case !isTop:
		return
	}
	if !isTop {
		u.name = r.open[len(r.open)-1].name + "::" + u.name
	}
	r.open = append(r.open, u)
}
