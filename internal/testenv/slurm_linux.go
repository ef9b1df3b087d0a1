package testenv

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Slurm starts a cluster for one test, on loopback and without accounting, and
// gives the path for SLURM_CONF. Its nodes are "one" and "two", each with a
// feature of its own name. The partition "short" allows a minute, and "closed" is down.
func Slurm(t testing.TB) string {
	t.Helper()
	Need(t, "sbatch", "squeue", "scancel", "sinfo", "scontrol")
	me, errUser := user.Current()
	host, errHost := os.Hostname()
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "slurm")
	if err != nil || errUser != nil || errHost != nil {
		t.Fatal(err, errUser, errHost)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	host, _, _ = strings.Cut(host, ".")
	conf, ports := filepath.Join(dir, "slurm.conf"), freePorts(t, 3)
	Write(t, dir, map[string]string{"munge.key": rand.Text() + rand.Text(), "slurm.conf": strings.NewReplacer(
		"$DIR", dir, "$USER", me.Username, "$HOST", host, "$PORT0", ports[0], "$PORT1", ports[1], "$PORT2", ports[2],
	).Replace(slurmConf)})
	// Like real nodes, each has a host lock and a local disk of its own.
	Write(
		t,
		dir,
		map[string]string{
			"prolog": "#!/bin/sh\necho export OPTBENCH_LOCK=" + dir + "/lock-$SLURMD_NODENAME\necho export OPTBENCH_SCRATCH=" + dir + "/disk-$SLURMD_NODENAME\n",
		},
	)
	env := append(os.Environ(), "SLURM_CONF="+conf)
	ask := func(args ...string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = env
		out, _ := cmd.Output()
		return string(out)
	}
	await := func(what string, ready func() bool) {
		for deadline := time.Now().Add(2 * time.Minute); !ready(); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				log, _ := os.ReadFile(filepath.Join(dir, "log"))
				t.Fatalf("waited in vain for %s:\n%s", what, log)
			}
		}
	}
	if err := os.Chmod(filepath.Join(dir, "munge.key"), 0o600); err != nil {
		t.Fatal(err)
	}
	// Without --force it wants its socket to be open to all users.
	daemon(
		t,
		dir,
		env,
		"munged",
		"--foreground",
		"--force",
		"--socket="+dir+"/munge",
		"--key-file="+dir+"/munge.key",
		"--pid-file="+dir+"/munge.pid",
		"--seed-file="+dir+"/seed",
	)
	await("munged", func() bool { _, err := os.Stat(dir + "/munge"); return err == nil })
	daemon(t, dir, env, "slurmctld", "-D")
	daemon(t, dir, env, "slurmd", "-D", "-N", "one")
	daemon(t, dir, env, "slurmd", "-D", "-N", "two")
	await(
		"the nodes",
		func() bool { return ask("sinfo", "--noheader", "--partition=main", "--format=%D %T") == "2 idle\n" },
	)
	t.Cleanup(func() {
		ask("scancel", "--user="+me.Username)
		await("the jobs to end", func() bool { return ask("squeue", "--noheader", "--all") == "" })
	})
	return conf
}

const slurmConf = `ClusterName=test
SlurmctldHost=$HOST(127.0.0.1)
SlurmctldPort=$PORT0
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$USER
SlurmdUser=$USER
AuthInfo=socket=$DIR/munge,cred_expire=6
StateSaveLocation=$DIR/state
SlurmdSpoolDir=$DIR/spool-%n
SlurmctldPidFile=$DIR/slurmctld.pid
SlurmdPidFile=$DIR/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=2
TaskProlog=$DIR/prolog
NodeName=one NodeHostname=$HOST NodeAddr=127.0.0.1 Port=$PORT1 Features=one
NodeName=two NodeHostname=$HOST NodeAddr=127.0.0.1 Port=$PORT2 Features=two
PartitionName=main Nodes=one,two Default=YES
PartitionName=short Nodes=one,two MaxTime=1
PartitionName=closed Nodes=one,two State=DOWN
`

func freePorts(t testing.TB, n int) (ports []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// daemon runs a server until the test ends, or its process does.
func daemon(t testing.TB, dir string, env []string, name string, args ...string) {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		// An ordinary user's PATH leaves this folder out.
		path = "/usr/sbin/" + name
		Need(t, path)
	}
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()
	})
}
