//go:build linux

package explain

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

// A disassembled instruction lies from start to just before end.
type disassembled struct {
	results.Instruction
	start, end uint64
	// target is where it jumps to, or zero.
	target uint64
}

var (
	listingLine = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\s+(\S.*)$`)
	// destination matches where a jump or a call leads: an address, a symbol, and perhaps an offset.
	destination = regexp.MustCompile(`(?:0x)?([0-9a-f]+) <([^>+]*)(\+0x[0-9a-f]+)?>$`)
	// comment matches objdump's remark on an operand.
	comment = regexp.MustCompile(` (#|//) .*`)
)

func objdump(ctx context.Context, b body) ([]disassembled, error) {
	end := b.Address + b.Size
	out, err := exec.CommandContext(ctx, "objdump", "--disassemble", "--no-show-raw-insn",
		fmt.Sprintf("--start-address=%#x", b.Address), fmt.Sprintf("--stop-address=%#x", end), b.image.path).Output()
	if err != nil {
		return nil, fmt.Errorf("objdump, of the package binutils: %w", err)
	}
	return parseDisassembly(string(out), end, b.image.SourceName), nil
}

// parseDisassembly reads objdump's listing of the code before end. A call names its function, and a jump its label.
func parseDisassembly(listing string, end uint64, sourceName func(symbol string) string) (lines []disassembled) {
	for i, match := range listingLine.FindAllStringSubmatch(listing, -1) {
		line := disassembled{end: end}
		line.start, _ = strconv.ParseUint(match[1], 16, 64)
		line.Text = comment.ReplaceAllString(strings.Join(strings.Fields(match[2]), " "), "")
		if parts := destination.FindStringSubmatch(line.Text); parts != nil {
			line.Text = strings.TrimSuffix(line.Text, parts[0])
			address, _ := strconv.ParseUint(parts[1], 16, 64)
			symbol, offset := parts[2], parts[3]
			switch {
			case offset == "":
				line.Text += sourceName(symbol)
			case strings.HasPrefix(line.Text, "adr"):
				// Arm's adr and adrp load an address, which objdump writes as it does a jump's.
				line.Text += fmt.Sprintf(".%+d", int64(address-line.start))
			default:
				line.target = address
			}
		}
		if i > 0 {
			lines[i-1].end = line.start
		}
		lines = append(lines, line)
	}
	labelJumps(lines)
	return lines
}

// labelJumps numbers the targets in the order of their addresses, so that a loop can be told from a forward jump.
func labelJumps(lines []disassembled) {
	var targets []uint64
	for _, line := range lines {
		if line.target != 0 {
			targets = append(targets, line.target)
		}
	}
	slices.Sort(targets)
	labels := map[uint64]string{}
	for i, target := range slices.Compact(targets) {
		labels[target] = "L" + strconv.Itoa(i+1)
	}
	for i := range lines {
		line := &lines[i]
		line.Label = labels[line.start]
		line.Jump = labels[line.target]
		line.Text += line.Jump
	}
}
