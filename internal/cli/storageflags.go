package cli

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/names"
)

var storageKind = entityKind{"storage", "data/0", names.IsValidStorage, func(id string) names.Tag { return names.NewStorageTag(id) }}

func storageTags(ids []string) []string {
	var tags []string
	for _, id := range ids {
		tags = append(tags, storageKind.tag(id).String())
	}
	return tags
}

// parseStorageDirective reads a pool, a count and a size, in any order and each optional.
func parseStorageDirective(text string) (params.StorageConstraints, error) {
	var cons params.StorageConstraints
	for field := range strings.SplitSeq(text, ",") {
		if field = strings.TrimSpace(field); field == "" {
			continue
		}
		var repeated bool
		if unicode.IsLetter(rune(field[0])) {
			repeated, cons.Pool = cons.Pool != "", field
		} else if count, err := strconv.ParseInt(field, 10, 64); err == nil && count > 0 {
			repeated, cons.Count = cons.Count != 0, uint64(count)
		} else if err == nil {
			return cons, errors.Errorf("a count must be 1 or more, not %s", field)
		} else if size, _ := constraints.ParseSize(strings.TrimSuffix(strings.TrimSuffix(field, "B"), "i")); size > 0 {
			repeated, cons.Size = cons.Size != 0, size
		} else {
			return cons, errors.Errorf("%q is not a pool, a count or a size such as 512M or 4G", field)
		}
		if repeated {
			return cons, errors.Errorf("%q repeats the pool, the count or the size", field)
		}
	}
	return cons, nil
}

// storageDirectives holds what is asked for each store.
type storageDirectives map[string]params.StorageConstraints

// add reads NAME or NAME=DIRECTIVE.
func (d storageDirectives) add(text string) (err error) {
	name, directive, _ := strings.Cut(text, "=")
	if _, repeated := d[name]; repeated {
		return errors.Errorf("storage %q specified more than once", name)
	} else if name == "" {
		return errors.New("want NAME=POOL,COUNT,SIZE, such as data=rootfs,10G")
	}
	d[name], err = parseStorageDirective(directive)
	return err
}

func storageFlag(cmd *cobra.Command) storageDirectives {
	directives := storageDirectives{}
	cmd.Flags().Var(&parsedFlag{parse: directives.add}, "storage", "A `directive` for one of the charm's stores, as NAME=POOL,COUNT,SIZE")
	return directives
}

// attachStorageFlag gives the tags of the storage that it names.
func attachStorageFlag(cmd *cobra.Command) *[]string {
	var tags []string
	cmd.Flags().Var(&parsedFlag{parse: func(text string) error {
		ids := strings.Split(text, ",")
		if err := storageKind.check(ids...); err != nil {
			return err
		}
		tags = append(tags, storageTags(ids)...)
		return nil
	}}, "attach-storage", "Detached `storage` for the new unit to take over, such as data/0")
	return &tags
}

func destroyStorageFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("destroy-storage", false, "Destroy the storage too, with its data")
}

// storageFateFlags adds --destroy-storage and --release-storage. The function
// that it returns gives true for the first, false for the second, and nil for neither.
func storageFateFlags(cmd *cobra.Command) func() *bool {
	destroy := destroyStorageFlag(cmd)
	release := cmd.Flags().Bool("release-storage", false, "Leave the storage in the cloud, with its data")
	cmd.MarkFlagsMutuallyExclusive("destroy-storage", "release-storage")
	return func() *bool {
		if *destroy || *release {
			return destroy
		}
		return nil
	}
}

// describeStorage gives a line of a removal's plan for each storage instance.
func describeStorage(verb string, entities []params.Entity) string {
	var lines strings.Builder
	for _, entity := range entities {
		if tag, err := names.ParseStorageTag(entity.Tag); err == nil {
			lines.WriteString("- will " + verb + " storage " + tag.Id() + "\n")
		}
	}
	return lines.String()
}
