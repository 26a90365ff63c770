package cloud

import (
	"fmt"

	"github.com/grigri-dev/grigri/core/constraints"
)

// Specs returns the instance's hardware. What is not known is nil.
func (i Instance) Specs() constraints.Value {
	// Hardware that cannot be read is not known.
	specs, _ := constraints.Parse(i.Hardware)
	return specs
}

// Shortfall says how the instance is known to miss the wanted architecture,
// cores or memory, as in "has cores=2, not 4". It is empty if it does not.
func (i Instance) Shortfall(want constraints.Value) string {
	switch has := i.Specs(); {
	case want.Arch != nil && *want.Arch != "" && has.Arch != nil && *has.Arch != *want.Arch:
		return fmt.Sprintf("has arch=%s, not %s", *has.Arch, *want.Arch)
	case want.CPUCores != nil && has.CPUCores != nil && *has.CPUCores < *want.CPUCores:
		return fmt.Sprintf("has cores=%d, not %d", *has.CPUCores, *want.CPUCores)
	case want.Mem != nil && has.Mem != nil && *has.Mem < *want.Mem:
		return fmt.Sprintf("has mem=%dM, not %dM", *has.Mem, *want.Mem)
	}
	return ""
}
