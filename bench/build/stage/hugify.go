//go:build linux

package stage

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
)

func init() {
	register(definition{
		name:     "hugify",
		phase:    rewritingBinary,
		rank:     20,
		traits:   wantsHugePages,
		needs:    rewritesCode,
		prebuilt: true,
		create:   withoutArguments[hugify],
	})
}

const hugePageSetting = "/sys/kernel/mm/transparent_hugepage/enabled"

// hugify has BOLT add start-up code that asks for huge pages under the
// program's hot code. It runs no tool itself: the stage that rewrites the code sees the trait wantsHugePages.
type hugify struct{ hotBytes uint64 }

func (*hugify) require(context.Context, *cell, *draft) error {
	setting, err := os.ReadFile(hugePageSetting)
	if err != nil || strings.Contains(string(setting), "[never]") {
		return toolchain.Skip("transparent huge pages are off; write madvise to %s", hugePageSetting)
	}
	return nil
}

// rewrite changes nothing. It reads BOLT's output before a later stage can strip the symbols.
func (s *hugify) rewrite(_ context.Context, c *cell, a *driver.Artifact) error {
	return c.Do(step.Step{Inputs: []string{a.Binary}}, func() error { return s.readHotCode(a.Binary) })
}

func (s *hugify) readHotCode(binary string) error {
	f, err := elf.Open(binary)
	if err != nil {
		return err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		return err
	}
	addresses := map[string]uint64{}
	for _, symbol := range symbols {
		addresses[symbol.Name] = symbol.Value
	}
	if addresses["__bolt_hugify_start_program"] == 0 {
		return errors.New("BOLT did not add its start-up code")
	}
	s.hotBytes = addresses["__hot_end"] - addresses["__hot_start"]
	if s.hotBytes == 0 {
		return errors.New("the program itself has no hot code, and libraries are not put on huge pages")
	}
	return nil
}

func (s *hugify) prove(context.Context, *cell, *driver.Artifact) (string, error) {
	return fmt.Sprintf("start-up code asks for huge pages under %d bytes of hot code", s.hotBytes), nil
}
