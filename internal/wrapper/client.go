//go:build linux

// Package wrapper stands in for the compiler in a project's own build.
//
// The build calls links named "cc", "gcc" and so on, which lead to the running
// program. Started that way, it asks the optbench that started the build what
// to execute, so all decisions stay in that one process.
//
// The package imports nothing slow to initialise, so that a wrapper is done
// before the rest of the program would have started.
package wrapper

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

// variable names the environment variable that holds the folder with the links and the socket.
const variable = "OPTBENCH_WRAPPER"

const (
	linksDir   = "/bin"
	socketName = "/socket"
)

// An order starts each message from the server.
type order byte

const (
	// execOrder is followed by PATH and the command that replaces the wrapper.
	execOrder order = iota
	// runOrder is followed by PATH, a log file and a command. The wrapper runs
	// the command, and answers with the command's wait status and wall time.
	runOrder
	// outputOrder is a runOrder whose command keeps the wrapper's standard output.
	outputOrder
	// exitOrder is followed by what to print and the status.
	exitOrder
)

func init() {
	dir := os.Getenv(variable)
	if dir == "" || len(os.Args) == 0 {
		return
	}
	name := baseName(os.Args[0])
	if _, err := os.Readlink(dir + linksDir + "/" + name); err != nil {
		// The build called this program under its own name, and not as a tool.
		return
	}
	status, err := obey(dir, name)
	if err != nil {
		_, _ = os.Stderr.WriteString("optbench, as " + name + ": " + err.Error() + "\n")
		status = 1
	}
	syscall.Exit(status)
}

// baseName returns the last element of a path.
func baseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// obey tells the server how the tool was called, and follows its orders. It returns the status to exit with.
func obey(dir, name string) (status int, err error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: dir + socketName}); err != nil {
		return 0, err
	}
	conn := os.NewFile(uintptr(fd), socketName)
	cwd, err := syscall.Getwd()
	if err != nil {
		return 0, err
	}
	outgoing := append([]string{cwd, name}, os.Args[1:]...)
	for {
		if err := send(conn, outgoing); err != nil {
			return 0, err
		}
		message, err := receive(conn)
		if err != nil {
			return 0, err
		}
		o, rest := order(message[0][0]), message[1:]
		switch o {
		case execOrder:
			return 0, replaceProcess(rest[0], rest[1:])
		case exitOrder:
			_, err := os.Stderr.WriteString(rest[0])
			return int(number(rest[1])), err
		case runOrder, outputOrder:
			outgoing, err = run(o, rest[0], rest[1], rest[2:])
			if err != nil {
				return 0, err
			}
		}
	}
}

// replaceProcess executes a command with path as its PATH. It returns only if that fails.
func replaceProcess(path string, args []string) error {
	if err := os.Setenv("PATH", path); err != nil {
		return err
	}
	return syscall.Exec(args[0], args, os.Environ())
}

// run runs a command with path as its PATH, and returns the answer for the server.
func run(o order, path, logName string, args []string) (answer []string, err error) {
	if err := os.Setenv("PATH", path); err != nil {
		return nil, err
	}
	log, err := os.Create(logName)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	stdout := log.Fd()
	if o == outputOrder {
		stdout = uintptr(syscall.Stdout)
	}
	attributes := syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{uintptr(syscall.Stdin), stdout, log.Fd()}}
	start := time.Now()
	pid, err := syscall.ForkExec(args[0], args, &attributes)
	if err != nil {
		return nil, err
	}
	var status syscall.WaitStatus
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	return []string{word(int64(status)), word(int64(time.Since(start)))}, err
}

// A message is a list of strings. It is sent as its size in bytes, the count of its strings,
// and then each string after its length. Each of those numbers is a little-endian word.

const wordSize = 8

func word(n int64) string {
	var b [wordSize]byte
	for i := range b {
		b[i] = byte(n >> (8 * i))
	}
	return string(b[:])
}

func number(word string) (n int64) {
	for i := range wordSize {
		n |= int64(word[i]) << (8 * i)
	}
	return n
}

func send(w io.Writer, message []string) error {
	data := []byte(word(int64(len(message))))
	for _, text := range message {
		data = append(data, word(int64(len(text)))...)
		data = append(data, text...)
	}
	_, err := w.Write(append([]byte(word(int64(len(data)))), data...))
	return err
}

func receive(r io.Reader) ([]string, error) {
	data := make([]byte, wordSize)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	data = make([]byte, number(string(data)))
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	rest := string(data)
	message := make([]string, number(rest))
	rest = rest[wordSize:]
	for i := range message {
		end := wordSize + number(rest)
		message[i] = rest[wordSize:end]
		rest = rest[end:]
	}
	return message, nil
}
