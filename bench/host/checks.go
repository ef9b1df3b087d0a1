//go:build linux

package host

import (
	"fmt"
	"strings"

	"github.com/optbench/optbench/internal/cpulist"
)

// A Check is the state of one thing that bears on measurement.
type Check struct {
	Subject, State string
	// Remedy is empty when all is well.
	Remedy string
}

// Examine reports on the machine's settings and on its load. Busy is a result of [Machine.Busy]. Examine changes
// nothing.
func (m *Machine) Examine(busy map[int]float64) []Check {
	return []Check{m.examineCPUs(), m.examineGovernor(), m.examineTurbo(), m.examineSMT(), m.examineLoad(busy)}
}

func (m *Machine) examineCPUs() Check {
	f := Check{
		Subject: "CPUs",
		State:   fmt.Sprintf("%s, %d allowed (%s)", m.model(), len(m.Allowed), cpulist.Format(m.Allowed)),
	}
	if len(m.Allowed) == 1 {
		f.Remedy = "allow a second CPU, so that other work need not share the measured one"
	}
	return f
}

const hiddenSetting = "on a VM the host decides; paired rounds cancel its drift, and bare metal removes it"

func (m *Machine) examineGovernor() Check {
	switch name := m.governor(); name {
	case "":
		return Check{"governor", "not exposed", hiddenSetting}
	case "performance":
		return Check{"governor", name, ""}
	default:
		return Check{"governor", name, "sudo cpupower frequency-set --governor performance"}
	}
}

func (m *Machine) examineTurbo() Check {
	// Each driver has its own file, and its own value for "off".
	knobs := []struct{ path, off string }{{"intel_pstate/no_turbo", "1"}, {"cpufreq/boost", "0"}}
	for _, knob := range knobs {
		switch m.read(cpuRoot + knob.path) {
		case "":
			continue
		case knob.off:
			return Check{"turbo", "off", ""}
		default:
			return Check{"turbo", "on", fmt.Sprintf("echo %s | sudo tee /%s%s", knob.off, cpuRoot, knob.path)}
		}
	}
	return Check{"turbo", "not exposed", hiddenSetting}
}

func (m *Machine) examineSMT() Check {
	switch m.read(cpuRoot + "smt/active") {
	case "":
		return Check{"SMT", "not exposed", hiddenSetting}
	case "0":
		return Check{"SMT", "off", ""}
	}
	const remedy = "keep the measured core's other thread idle, or: echo off | sudo tee /" + cpuRoot + "smt/control"
	return Check{"SMT", "on", remedy}
}

func (m *Machine) examineLoad(busy map[int]float64) Check {
	// Above this share of busy time, other work is worth a remedy.
	const tolerableShare = 0.15
	share := 0.0
	for _, cpu := range m.Allowed {
		share += busy[cpu] / float64(len(m.Allowed))
	}
	average, _, _ := strings.Cut(m.read("proc/loadavg"), " ")
	f := Check{Subject: "load", State: fmt.Sprintf("%.0f%% busy now, load average %s", 100*share, average)}
	if share > tolerableShare {
		f.Remedy = "stop other work, or name idle CPUs with --pin; noise costs rounds"
	}
	return f
}

// NewFinding splits a message of the form "state; remedy".
func NewFinding(subject, message string) Check {
	state, remedy, _ := strings.Cut(message, "; ")
	return Check{subject, state, remedy}
}
