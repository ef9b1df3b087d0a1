//go:build linux

package tune

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/matrix"
)

// hotCode names, for each workload, the functions in which samples have found it. A
// workload has none if it could not be sampled, and all of its code then counts.
type hotCode []map[string]bool

// samplePeriod is chosen so that a program of 20 ms gets 200 samples, and a long program gets about mostSamples.
func samplePeriod(w *matrix.Workload) time.Duration {
	const shortest = 100 * time.Microsecond
	const mostSamples = 2000
	baselineTime := (w.Measure.ExecutionLimit - timeoutSlack) / timeoutFactor
	return max(shortest, baselineTime/mostSamples)
}

// findHotCode samples each row of some built cells once.
func findHotCode(ctx context.Context, s *bench.Session, cells []matrix.Cell, products []build.Product) hotCode {
	hot := make(hotCode, len(cells))
	if launch.CanSample() != nil {
		return hot
	}
	var launcher launch.Launcher
	defer launcher.Close()
	for i, cell := range cells {
		// Without samples the search only times more builds.
		hot[i], _ = sample(ctx, s, &launcher, cell, products[i].Program)
	}
	return hot
}

func sample(
	ctx context.Context, s *bench.Session, l *launch.Launcher, cell matrix.Cell, program workload.Program,
) (map[string]bool, error) {
	tree, err := s.Builder.Tree(ctx, cell.Workload)
	if err != nil {
		return nil, err
	}
	workspace, err := filepath.EvalSymlinks(s.Builder.Workspace)
	if err != nil {
		return nil, err
	}
	sandbox, err := workload.NewSandbox(ctx, workspace, tree, cell.Workload, l, program)
	if err != nil {
		return nil, err
	}
	defer sandbox.Close()
	names := map[string]bool{}
	for _, row := range cell.Rows {
		o := workload.Options{SamplePeriod: samplePeriod(cell.Workload), Env: row.Env()}
		e, err := sandbox.Execute(ctx, program, row.Command, o)
		if err != nil {
			return nil, err
		}
		if err := addFunctions(names, e.Profile, workspace); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// addFunctions adds the names of the functions that were sampled in files beneath a folder.
func addFunctions(names map[string]bool, p *launch.Profile, folder string) (err error) {
	binaries := map[string]*profile.Binary{}
	for _, s := range p.Samples {
		path, offset, ok := launch.Locate(p.Spaces[s.Space], s.PC)
		if !ok || !strings.HasPrefix(path, folder+"/") {
			continue
		}
		if binaries[path] == nil {
			if binaries[path], err = profile.OpenBinary(path, false); err != nil {
				return err
			}
		}
		b := binaries[path]
		if symbol, ok := b.Symbol(b.Address(offset)); ok {
			names[b.SourceName(symbol.Name)] = true
		}
	}
	return nil
}

// digest tells apart the hot functions of a workload's programs, at any address. It is empty if they are not known.
func (hot hotCode) digest(workloadIndex int, p workload.Program) string {
	if hot == nil || len(hot[workloadIndex]) == 0 {
		return ""
	}
	var functions []string
	for _, path := range p.Images() {
		more, err := digestFunctions(path, hot[workloadIndex])
		if err != nil {
			return ""
		}
		functions = append(functions, more...)
	}
	slices.Sort(functions)
	return strings.Join(functions, "\n")
}

// digestFunctions digests the named functions of an ELF file, including their clones and split parts.
func digestFunctions(path string, names map[string]bool) (digests []string, err error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	var end uint64
	for _, p := range f.Progs {
		end = max(end, p.Vaddr+p.Memsz)
	}
	sourceName := profile.NamingOf(f)
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || int(s.Section) >= len(f.Sections) || !names[sourceName(s.Name)] {
			continue
		}
		section := f.Sections[s.Section]
		code := make([]byte, s.Size)
		if _, err := section.ReadAt(code, int64(s.Value-section.Addr)); err != nil {
			return nil, err
		}
		if f.Machine == elf.EM_X86_64 {
			blankDistances(code, s.Value, end)
		}
		digests = append(digests, fmt.Sprintf("%x", sha256.Sum256(code)))
	}
	return digests, nil
}

// blankDistances clears, in x86 code at an address, what looks like the distance to something else
// in an image that ends at end. Those change whenever other code moves. A mistake costs the search
// a run, or a build that differs in only such bytes.
func blankDistances(code []byte, address, end uint64) {
	const call, jump, twoByte, width = 0xe8, 0xe9, 0x0f, 4
	for i := 1; i+width <= len(code); i++ {
		opcode := code[i-1]
		isBranch := opcode == call || opcode == jump || i > 1 && code[i-2] == twoByte && opcode&0xf0 == 0x80
		isRelativeOperand := opcode&0xc7 == 0x05
		if !isBranch && !isRelativeOperand {
			continue
		}
		target := address + uint64(i+width) + uint64(int32(binary.LittleEndian.Uint32(code[i:])))
		if target < end && target-address >= uint64(len(code)) {
			clear(code[i : i+width])
			i += width
		}
	}
}
