package hooktool

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/names"
)

func storageTools() []tool {
	return []tool{
		{"storage-add", "<name>[=<count>] ...", "Add storage instances to the unit when the hook succeeds.", storageAdd},
		{"storage-get", "[<key>]", "Print the kind and location of a storage instance.", storageGet},
		{"storage-list", "[<name>]", "List the unit's storage instances.", storageList},
	}
}

func storageList(in *invocation) body {
	out := in.output()
	return func(_ context.Context, args []string) error {
		if err := atMost(1, args); err != nil {
			return err
		}
		ids := []string{}
		for _, s := range in.hook.Storage() {
			if name := optional(args, 0); name == "" || name == s.Name() {
				ids = append(ids, s.ID)
			}
		}
		slices.SortFunc(ids, func(a, b string) int {
			storeA, _, _ := strings.Cut(a, "/")
			storeB, _, _ := strings.Cut(b, "/")
			return cmp.Or(strings.Compare(storeA, storeB), len(a)-len(b), strings.Compare(a, b))
		})
		return out.print(ids)
	}
}

func storageGet(in *invocation) body {
	out := in.output()
	chosen := in.hook.Hook().Storage
	// Older releases of ops learn the hook's storage from this flag's line in the help.
	in.flags.add(flag{names: []string{"s"}, usage: "The storage instance's id", fallback: chosen.ID, set: func(id string) error {
		if !names.IsValidStorage(id) {
			return errors.Errorf("invalid storage ID %q", id)
		}
		all := in.hook.Storage()
		i := slices.IndexFunc(all, func(s hook.Storage) bool { return s.ID == id })
		if i < 0 {
			return errors.NotFoundf("storage %q", id)
		}
		chosen = all[i]
		return nil
	}})
	return func(_ context.Context, args []string) error {
		if chosen.ID == "" {
			return usagef("no storage instance specified")
		}
		if err := atMost(1, args); err != nil {
			return err
		}
		values, key := map[string]string{"kind": chosen.Kind, "location": chosen.Location}, optional(args, 0)
		if key != "" && values[key] == "" {
			return errors.Errorf("invalid storage attribute %q", key)
		}
		return out.printSettings(values, key)
	}
}

func storageAdd(in *invocation) body {
	return func(_ context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("storage add requires a storage directive")
		}
		counts := map[string]int{}
		for _, arg := range args {
			name, text, counted := strings.Cut(arg, "=")
			if !counted {
				text = "1"
			}
			count, err := strconv.ParseUint(text, 10, 16)
			switch {
			case name == "":
				return usagef("expected \"name=count\" or \"name\", got %q", arg)
			case err != nil:
				return usagef("only count can be specified for %q", name)
			case count == 0:
				return usagef("count must be greater than zero, got %q", arg)
			}
			counts[name] += int(count)
		}
		for name, count := range counts {
			in.hook.AddStorage(name, count)
		}
		return nil
	}
}
