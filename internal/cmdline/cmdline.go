// Package cmdline reads command lines and flag strings as a POSIX shell would,
// so that simple ones can run without one.
package cmdline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// pathVariables hold paths that optbench chooses. Each expands to one word, even without quotes.
var pathVariables = []string{"BIN", "BUILD", "OUTPUT", "EXPECTED"}

// shellOnly lists the built-ins that have no program of their own.
var shellOnly = strings.Fields(
	". : alias cd command eval exec exit export read set source trap type ulimit umask unset wait",
)

func parse(text string) (*syntax.File, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, fmt.Errorf("cannot read %q as a shell would: %w", text, err)
	}
	return file, nil
}

// A Command is a valid command line. The zero value is no command.
type Command struct {
	text  string
	shell bool
	// through, unless empty, is the user's shell with its options. It gets the text unparsed.
	through string
}

// Parse checks a command line.
func Parse(text string) (Command, error) {
	text = strings.TrimSpace(text)
	file, err := parse(text)
	if err != nil {
		return Command{}, err
	}
	if len(file.Stmts) == 0 {
		return Command{}, errors.New("the command is empty")
	}
	return Command{text: text, shell: !isSimple(file)}, nil
}

// Through returns a command that is run by a shell of the user's choice, such as "bash --norc".
func Through(shell, text string) (Command, error) {
	if strings.TrimSpace(text) == "" || strings.TrimSpace(shell) == "" {
		return Command{}, errors.New("the command is empty")
	}
	return Command{text: text, shell: true, through: shell}, nil
}

// String is the command as written.
func (c Command) String() string { return c.text }

// MarshalText returns the command as it was written.
func (c Command) MarshalText() ([]byte, error) { return []byte(c.text), nil }

// IsZero reports whether there is no command.
func (c Command) IsZero() bool { return c.text == "" }

// NeedsShell reports whether c is more than a program with its variables,
// arguments and "< file".
func (c Command) NeedsShell() bool { return c.shell }

// isSimple reports whether a command line can run without a shell.
func isSimple(file *syntax.File) bool {
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	isOneCall := ok && len(file.Stmts) == 1 && !stmt.Negated && !stmt.Background
	if !isOneCall || len(call.Args) == 0 || slices.Contains(shellOnly, call.Args[0].Lit()) {
		return false
	}
	simple := true
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			simple = false
		case *syntax.Redirect:
			simple = simple && node.Op == syntax.RdrIn && node.N == nil
		}
		return simple
	})
	return simple
}

// A Call is a command ready to execute.
type Call struct {
	Args []string
	// Env is what the command line itself sets.
	Env []string
	// Stdin is the file that it redirects from, if it needs no shell.
	Stdin string
	// Words holds each word of the line that can be known beforehand, and so
	// every file that it names.
	Words []string
}

// Expand resolves c's variables and patterns in dir.
func (c Command) Expand(dir string, env []string) (Call, error) {
	return c.ExpandWith(dir, env, os.ReadDir)
}

// ExpandWith is [Command.Expand] with another way to list the folders that patterns are matched in.
func (c Command) ExpandWith(dir string, env []string, readDir func(string) ([]os.DirEntry, error)) (Call, error) {
	if c.through != "" {
		return Call{Args: append(strings.Fields(c.through), "-c", c.text)}, nil
	}
	file, err := parse(c.text)
	if err != nil {
		return Call{}, err
	}
	quotePaths(file)
	config := &expand.Config{
		Env: expand.ListEnviron(append(slices.Clip(env), "PWD="+dir)...), ReadDir2: readDir, NoUnset: !c.shell,
	}
	var call Call
	syntax.Walk(file, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok {
			fields, _ := expand.Fields(config, word)
			call.Words = append(call.Words, fields...)
		}
		return true
	})
	if c.shell {
		call.Args = []string{"/bin/sh", "-c", printed(file)}
	} else {
		err = call.fill(config, file.Stmts[0])
	}
	if err != nil {
		return Call{}, fmt.Errorf("%s: %w", c.text, err)
	}
	return call, nil
}

// fill sets the call's environment, input and arguments from a simple command.
func (call *Call) fill(config *expand.Config, stmt *syntax.Stmt) (err error) {
	simple := stmt.Cmd.(*syntax.CallExpr)
	for _, assign := range simple.Assigns {
		value, err := expand.Literal(config, assign.Value)
		if err != nil {
			return err
		}
		call.Env = append(call.Env, assign.Name.Value+"="+value)
	}
	for _, redirect := range stmt.Redirs {
		if call.Stdin, err = expand.Literal(config, redirect.Word); err != nil {
			return err
		}
	}
	call.Args, err = expand.Fields(config, simple.Args...)
	if err == nil && len(call.Args) == 0 {
		return errors.New("the command expands to nothing")
	}
	return err
}

// quotePaths puts double quotes around each use of [pathVariables] in an argument.
func quotePaths(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			return true
		}
		for _, word := range call.Args {
			for i, part := range word.Parts {
				if slices.Contains(pathVariables, variable(part)) {
					word.Parts[i] = &syntax.DblQuoted{
						Left:  part.Pos(),
						Right: part.End(),
						Parts: []syntax.WordPart{part},
					}
				}
			}
		}
		return true
	})
}

// variable names the variable that part expands, if any.
func variable(part syntax.WordPart) string {
	if param, ok := part.(*syntax.ParamExp); ok && param.Param != nil {
		return param.Param.Value
	}
	return ""
}

// Split divides flags into words. It expands variables, and runs $(commands)
// in dir.
func Split(text, dir string) ([]string, error) {
	var words []*syntax.Word
	for word, err := range syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, fmt.Errorf("cannot split %q into words: %w", text, err)
		}
		words = append(words, word)
	}
	var env []string
	// Preparing the environment costs more than all the rest, so it is done only where it may be used.
	if strings.ContainsAny(text, "$~") {
		env = os.Environ()
	}
	fields, err := expand.Fields(&expand.Config{
		Env: expand.ListEnviron(env...), NoUnset: true,
		CmdSubst: func(out io.Writer, subst *syntax.CmdSubst) error { return substitute(out, subst, dir) },
	}, words...)
	if unset, ok := errors.AsType[expand.UnsetParameterError](err); ok {
		return nil, fmt.Errorf("$%s is not set; to pass it on as text, put it in single quotes", unset.Node.Param.Value)
	}
	return fields, err
}

// substitutionLimit ends a $(command) that hangs.
var substitutionLimit = 5 * time.Minute

func substitute(out io.Writer, subst *syntax.CmdSubst, dir string) error {
	var script, stderr strings.Builder
	if err := syntax.NewPrinter().Print(&script, &syntax.File{Stmts: subst.Stmts}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), substitutionLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script.String())
	cmd.Dir = dir
	cmd.Stdout = out
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	command := strings.TrimSpace(script.String())
	switch {
	case ctx.Err() != nil:
		const remedy = "put slow work in the workload's build"
		return fmt.Errorf("$(%s) did not end within %v; %s", command, substitutionLimit, remedy)
	case err != nil:
		return fmt.Errorf("$(%s) failed: %s", command, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return nil
}

// Interpolate replaces the variables of env in text, as in a here-document.
func Interpolate(text string, env []string) (string, error) {
	word, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Document(strings.NewReader(text))
	if err != nil {
		return "", err
	}
	return expand.Document(&expand.Config{Env: expand.ListEnviron(env...)}, word)
}

// Join spells args so that a shell would read them back.
func Join(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		// Quote would also quote the "=" of most compiler flags.
		plain := strings.ReplaceAll(arg, "=", "-")
		if quoted, _ := syntax.Quote(plain, syntax.LangBash); quoted != plain {
			words[i], _ = syntax.Quote(arg, syntax.LangBash)
		}
	}
	return strings.Join(words, " ")
}
