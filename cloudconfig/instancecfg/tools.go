package instancecfg

import (
	"fmt"
	"path"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
)

// SetTools replaces the machine's agent binaries with a copy of list, whose
// entries are one archive at different URLs.
func (cfg *InstanceConfig) SetTools(list tools.List) error {
	if err := checkMirrors(list); err != nil {
		return err
	}
	cfg.tools = []tools.List{list.Clone()}
	return nil
}

// AddTools is like SetTools, but keeps the binaries of other architectures. The
// machine chooses among them when it boots.
func (cfg *InstanceConfig) AddTools(list tools.List) error {
	if err := checkMirrors(list); err != nil {
		return err
	}
	added := list[0].Version
	if have := cfg.AgentVersion(); len(cfg.tools) > 0 && have.Number != added.Number {
		return errors.NewNotValid(nil, fmt.Sprintf("tools info mismatch (%s, %s)", have, added))
	}
	others := slices.DeleteFunc(slices.Clone(cfg.tools), func(l tools.List) bool { return l[0].Version.Arch == added.Arch })
	cfg.tools = slices.Concat(others, []tools.List{list.Clone()})
	return nil
}

func checkMirrors(list tools.List) error {
	if len(list) == 0 {
		return errors.NewNotValid(nil, "need at least 1 tools")
	}
	if slices.Contains(list, nil) {
		return errors.NewNotValid(nil, "nil entry in tools list")
	}
	for _, entry := range list {
		first, other := *list[0], *entry
		if first.URL, other.URL = "", ""; first != other {
			return errors.NewNotValid(nil, fmt.Sprintf("tools info mismatch (%v, %v)", first, other))
		}
	}
	return nil
}

// ToolsList returns a copy of what SetTools and AddTools were given, in order.
func (cfg *InstanceConfig) ToolsList() tools.List { return slices.Concat(cfg.tools...).Clone() }

// AgentVersion is the version of the first tools, or zero if there are none.
func (cfg *InstanceConfig) AgentVersion() version.Binary {
	if len(cfg.tools) == 0 {
		return version.Binary{}
	}
	return cfg.tools[0][0].Version
}

// JujuTools is the directory that holds the binaries of AgentVersion.
func (cfg *InstanceConfig) JujuTools() string {
	return path.Join(cfg.DataDir, "tools", cfg.AgentVersion().String())
}
