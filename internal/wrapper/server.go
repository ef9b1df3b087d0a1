//go:build linux

package wrapper

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

// A Server answers the wrappers of one build.
type Server struct {
	// dir holds the links, which lead to self.
	dir, self string
	// path is the PATH without the links.
	path     string
	listener int
	calls    sync.WaitGroup
}

// A Call is one use of a tool by the build. Its handler ends it with Exec, Pass or Exit.
type Call struct {
	// Tool is the link's name, and Dir the folder that it was called in.
	Tool, Dir string
	Args      []string

	server *Server
	conn   *os.File
	// pid is the wrapper's, or 0 if that is not known.
	pid int
}

// Serve makes a link for each of the tools, and hands their calls to handle,
// several at once. Path is where the real tools' own helpers are found.
func Serve(tools []string, path string, handle func(*Call)) (*Server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// A socket's path must be short, so it cannot lie in the cache.
	dir, err := os.MkdirTemp("/tmp", "optbench")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, self: self, path: path}
	if err := errors.Join(s.listen(), s.makeLinks(tools)); err != nil {
		s.Close()
		return nil, err
	}
	s.calls.Go(func() { s.accept(handle) })
	return s, nil
}

func (s *Server) listen() (err error) {
	s.listener, err = syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := syscall.Bind(s.listener, &syscall.SockaddrUnix{Name: s.dir + socketName}); err != nil {
		return err
	}
	return syscall.Listen(s.listener, syscall.SOMAXCONN)
}

func (s *Server) makeLinks(tools []string) error {
	if err := os.Mkdir(s.dir+linksDir, 0o700); err != nil {
		return err
	}
	for _, tool := range tools {
		// A tool may be named twice.
		if err := os.Symlink(s.self, s.Link(tool)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

// accept serves each wrapper that connects, until the listener is shut down.
func (s *Server) accept(handle func(*Call)) {
	for {
		fd, _, err := syscall.Accept4(s.listener, syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK)
		if errors.Is(err, syscall.EINTR) || errors.Is(err, syscall.ECONNABORTED) {
			continue
		}
		if err != nil {
			return
		}
		s.calls.Go(func() { s.answer(fd, handle) })
	}
}

// answer reads a wrapper's call from its connection, and hands the call to handle.
func (s *Server) answer(fd int, handle func(*Call)) {
	conn := os.NewFile(uintptr(fd), socketName)
	defer conn.Close()
	message, err := receive(conn)
	if err != nil {
		return
	}
	call := &Call{Dir: message[0], Tool: message[1], Args: message[2:], server: s, conn: conn}
	if peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
		call.pid = int(peer.Pid)
	}
	handle(call)
}

// Link returns the path by which a build can call a tool.
func (s *Server) Link(tool string) string { return s.dir + linksDir + "/" + tool }

// Paths returns the folder and the program that stand in for the tools.
func (s *Server) Paths() []string { return []string{s.dir, s.self} }

// Env returns the variables that put the links first on PATH.
func (s *Server) Env() []string {
	return []string{variable + "=" + s.dir, "PATH=" + s.pathWithLinks()}
}

func (s *Server) pathWithLinks() string { return s.dir + linksDir + ":" + s.path }

// Close waits for the calls in progress, and removes the links.
func (s *Server) Close() {
	_ = syscall.Shutdown(s.listener, syscall.SHUT_RDWR)
	s.calls.Wait()
	_ = syscall.Close(s.listener)
	_ = os.RemoveAll(s.dir)
}

// order sends an order to the wrapper. It ignores errors: if the wrapper cannot be reached, it has been killed
// along with its build.
func (c *Call) order(o order, rest ...string) {
	_ = send(c.conn, append([]string{string([]byte{byte(o)})}, rest...))
}

// Exec replaces the wrapper with a command, whose first word is a path.
func (c *Call) Exec(args []string) { c.order(execOrder, append([]string{c.server.path}, args...)...) }

// Pass replaces the wrapper with a command as the build would run it, which may lead to another wrapper.
func (c *Call) Pass(args []string) {
	c.order(execOrder, append([]string{c.server.pathWithLinks(), "/bin/sh", "-c", `exec "$@"`, c.Tool}, args...)...)
}

// Exit makes the wrapper print text to stderr and end.
func (c *Call) Exit(status int, text string) { c.order(exitOrder, text, word(int64(status))) }

// An Outcome is how a command ended, and all that it printed.
type Outcome struct {
	OK   bool
	Time time.Duration
	Log  string
}

// Run makes the wrapper execute a command, whose first word is a path. Log names a temporary file for the
// command's output.
func (c *Call) Run(log string, args []string) Outcome { return c.run(runOrder, log, args) }

// RunForOutput is Run for a command whose standard output is the build's to read. The log has only its errors.
func (c *Call) RunForOutput(log string, args []string) Outcome { return c.run(outputOrder, log, args) }

func (c *Call) run(o order, log string, args []string) Outcome {
	c.order(o, append([]string{c.server.path, log}, args...)...)
	answer, err := receive(c.conn)
	text, errLog := os.ReadFile(log)
	if err := errors.Join(err, errLog, os.Remove(log)); err != nil {
		return Outcome{Log: err.Error() + "\n"}
	}
	waitStatus, wall := number(answer[0]), number(answer[1])
	return Outcome{OK: waitStatus == 0, Time: time.Duration(wall), Log: string(text)}
}
