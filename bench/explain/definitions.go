//go:build linux

package explain

import (
	"regexp"
	"slices"
	"strings"
)

// A definition is a function of C or C++ source.
type definition struct {
	// name is qualified, and line is where it stands.
	name       string
	line, last int
	// code has no comments or spacing.
	code string
}

// findDefinitions also gives the code outside them. It needs no build, and so
// knows a function that a macro defines by that macro's call.
func findDefinitions(source string) (found []definition, rest string) {
	r := definitionReader{statements: newStatements(source), source: source}
	for i := 0; i < len(r.tokens); {
		i = r.readScope(i, "")
	}
	return r.found, bareCode(r.rest.String() + source[r.copied:])
}

type definitionReader struct {
	statements
	source string
	found  []definition
	// rest has the source before the offset copied, less its definitions.
	rest   strings.Builder
	copied int
}

// readScope reads declarations from i on, and gives the index after the brace that ends them.
func (r *definitionReader) readScope(i int, scope string) int {
	for start := i; i < len(r.tokens); {
		switch r.tokens[i].text {
		case "}":
			return i + 1
		case "(":
			i = r.afterGroup(i)
		case ";":
			i++
			start = i
		case "{":
			h := r.readHead(start, i)
			switch {
			case h.initialises:
				i = r.afterGroup(i)
				continue
			case h.function != "":
				i = r.afterGroup(i)
				r.add(definition{name: scope + h.function, line: h.line}, r.tokens[start], r.tokens[i-1])
			default:
				i = r.readScope(i+1, scope+h.scope)
			}
			start = i
		default:
			i++
		}
	}
	return i
}

func (r *definitionReader) add(d definition, first, last token) {
	end := last.offset + len(last.text)
	d.last, d.code = last.line, bareCode(r.source[first.offset:end])
	r.found = append(r.found, d)
	r.rest.WriteString(r.source[r.copied:first.offset] + "\n")
	r.copied = end
}

// A head is what stands before a brace.
type head struct {
	// function is the name of the one whose body follows, and line where that name is.
	function string
	line     int
	// scope is the prefix of the names in a namespace or class.
	scope string
	// initialises says that the brace opens a value.
	initialises bool
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	macroName  = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
	// notFunctions take parentheses in a declaration.
	notFunctions = strings.Fields("__attribute__ __declspec alignas _Alignas decltype noexcept requires throw typeof")
	scopeWords   = strings.Fields("namespace class struct union")
)

// readHead reads the tokens from start up to a brace.
func (r *definitionReader) readHead(start, brace int) (h head) {
	angles := 0
	for i := start; i < brace; i++ {
		switch text := r.tokens[i].text; {
		case text == "operator":
			open := i + 2
			for open < brace && !r.is(open, "(") {
				open++
			}
			return r.functionHead(i, open, brace)
		case text == "<":
			angles++
		case text == ">":
			angles--
		case text == "(":
			end := r.afterGroup(i)
			if angles <= 0 && r.namesFunction(i-1) {
				return r.functionHead(i-1, i, brace)
			}
			if i > start && macroName.MatchString(r.tokens[i-1].text) && r.is(brace-1, ")") {
				h.function, h.line = r.spell(i-1, end), r.tokens[i].line
			}
			i = end - 1
		case angles > 0:
		case text == "=":
			return head{initialises: true}
		case slices.Contains(scopeWords, text):
			h.scope = r.scopeName(i+1, brace)
		}
	}
	return h
}

func (r *definitionReader) namesFunction(i int) bool {
	return r.isIdentifier(i) && !macroName.MatchString(r.tokens[i].text) &&
		!slices.Contains(notFunctions, r.tokens[i].text)
}

func (r *definitionReader) isIdentifier(i int) bool {
	return i >= 0 && identifier.MatchString(r.tokens[i].text)
}

// functionHead is that of a function whose name runs from one index up to its parameters.
func (r *definitionReader) functionHead(name, parameters, brace int) head {
	first := name
	if r.is(first-1, "~") {
		first--
	}
	for r.is(first-1, "::") && r.isIdentifier(first-2) {
		first -= 2
	}
	// In a constructor's list, a brace after a name is that member's value.
	listed := false
	for i := parameters; i < brace; i++ {
		if r.is(i, "(") {
			i = r.afterGroup(i) - 1
		}
		listed = listed || r.is(i, ":")
	}
	return head{
		function:    r.spell(first, min(parameters, brace)),
		line:        r.tokens[name].line,
		initialises: listed && !r.is(brace-1, ")") && !r.is(brace-1, "}") && !r.is(brace-1, "."),
	}
}

// scopeName gives the prefix for the namespace or class whose keyword is before start.
func (r *definitionReader) scopeName(start, brace int) (prefix string) {
	for i := start; i < brace && !r.is(i, ":") && !r.is(i, "<") && !r.is(i, "final"); i++ {
		if !r.isIdentifier(i) {
			continue
		}
		// An earlier word was an attribute or a macro.
		if !r.is(i-1, "::") {
			prefix = ""
		}
		prefix += r.tokens[i].text + "::"
	}
	return prefix
}

// spell gives the source from one token up to another, on one line.
func (r *definitionReader) spell(first, end int) string {
	last := r.tokens[end-1]
	return strings.Join(strings.Fields(r.source[r.tokens[first].offset:last.offset+len(last.text)]), " ")
}
