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
	"syscall"
	"time"
)

// variable holds the folder with the links and the socket.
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
	// runOrder is followed by PATH, a log file and a command. The wrapper
	// answers with its wait status and time.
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
	name := os.Args[0]
	for i := range len(name) {
		if os.Args[0][i] == '/' {
			name = os.Args[0][i+1:]
		}
	}
	if _, err := os.Readlink(dir + linksDir + "/" + name); err != nil {
		return
	}
	status, err := obey(dir, name)
	if err != nil {
		_, _ = os.Stderr.WriteString("optbench, as " + name + ": " + err.Error() + "\n")
		status = 1
	}
	syscall.Exit(status)
}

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
	message := append([]string{cwd, name}, os.Args[1:]...)
	for err == nil {
		if err = send(conn, message); err == nil {
			message, err = receive(conn)
		}
		if err != nil {
			break
		}
		switch o := order(message[0][0]); o {
		case execOrder:
			return 0, errors.Join(os.Setenv("PATH", message[1]), syscall.Exec(message[2], message[2:], os.Environ()))
		case runOrder, outputOrder:
			message, err = run(o, message[1], message[2], message[3:])
		case exitOrder:
			_, err = os.Stderr.WriteString(message[1])
			return int(number(message[2])), err
		}
	}
	return 0, err
}

func run(o order, path, logName string, args []string) ([]string, error) {
	log, err := os.Create(logName)
	if err := errors.Join(err, os.Setenv("PATH", path)); err != nil {
		return nil, err
	}
	defer log.Close()
	stdout := log.Fd()
	if o == outputOrder {
		stdout = 1
	}
	start := time.Now()
	pid, err := syscall.ForkExec(
		args[0],
		args,
		&syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, stdout, log.Fd()}},
	)
	if err != nil {
		return nil, err
	}
	var status syscall.WaitStatus
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	return []string{word(int64(status)), word(int64(time.Since(start)))}, err
}

// A message is a list of strings: their count, then each with its length.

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
		data = append(append(data, word(int64(len(text)))...), text...)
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
		message[i], rest = rest[wordSize:end], rest[end:]
	}
	return message, nil
}
