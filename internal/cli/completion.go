package cli

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/grigri-dev/grigri/api/params"
)

// completionTimeout is as long as a key press may hang on a controller.
const completionTimeout = 2 * time.Second

// placeholder matches the words of a usage line that stand for something that can be
// listed. One before a colon only qualifies another, as in [CONTROLLER:]MODEL.
var placeholder = regexp.MustCompile(`\b(CONTROLLER|MODEL|APPLICATION|UNIT|MACHINE)S?\b(?:[^:]|$)`)

// addCompletion completes the arguments of cmd and its subcommands by the words
// in their usage lines, and their flags by the word that each one's help quotes.
func (inv *invocation) addCompletion(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		inv.addCompletion(child)
	}
	// The arguments of these two name what does not exist yet.
	if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() && cmd.Name() != "bootstrap" && cmd.Name() != "deploy" {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			return inv.complete(cmd, argumentUsage(cmd.Use, len(args)), typed)
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// This fails only for a flag that has a completion of its own.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			if value, ok := flag.Value.(*parsedFlag); ok && value.choices != nil {
				return startingWith(typed, value.choices), cobra.ShellCompDirectiveNoFileComp
			}
			word, _ := pflag.UnquoteUsage(flag)
			return inv.complete(cmd, strings.ToUpper(word+" "+flag.Name), typed)
		})
	})
}

// argumentUsage returns the part of a usage line that describes the argument at an index.
func argumentUsage(use string, index int) string {
	for i, word := range strings.Fields(strings.ReplaceAll(use, " | ", "|"))[1:] {
		if i == index || strings.Contains(word, "...") {
			return word
		}
	}
	return ""
}

// complete lists what usage stands for. It offers files if that is nothing that it knows.
func (inv *invocation) complete(cmd *cobra.Command, usage, typed string) ([]string, cobra.ShellCompDirective) {
	kinds := map[string]bool{}
	for _, match := range placeholder.FindAllStringSubmatch(usage, -1) {
		kinds[match[1]] = true
	}
	if len(kinds) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	defer inv.Clock.AfterFunc(completionTimeout, cancel).Stop()
	inv.quiet = true

	// A shell has nowhere to show an error, so a failure only leaves names out.
	found := inv.namesInFiles(ctx, kinds)
	if kinds["APPLICATION"] || kinds["UNIT"] || kinds["MACHINE"] {
		modelName, _ := cmd.Flags().GetString("model")
		if model, err := inv.dialModel(ctx, modelName); err == nil {
			defer model.Close()
			full, _ := model.Status(ctx)
			found = append(found, namesInStatus(full, kinds)...)
		}
	}
	slices.Sort(found)
	return startingWith(typed, slices.Compact(found)), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, typed) })
}

// namesInFiles gives each model the shortest name that means it.
func (inv *invocation) namesInFiles(ctx context.Context, kinds map[string]bool) (found []string) {
	files, err := inv.readFiles(ctx)
	if err != nil {
		return nil
	}
	if kinds["CONTROLLER"] {
		found = files.ControllerNames()
	}
	if !kinds["MODEL"] {
		return found
	}
	current, _ := inv.chooseController(files, "")
	for _, name := range files.ControllerNames() {
		controller, _ := files.Controller(name)
		for model := range files.Models(name) {
			model = strings.TrimPrefix(model, controller.Account.User+"/")
			found = append(found, name+":"+model)
			if name == current.Name {
				found = append(found, model)
			}
		}
	}
	return found
}

func namesInStatus(full params.FullStatus, kinds map[string]bool) (found []string) {
	add := func(wanted string, kind entityKind, names []string) {
		if kinds[wanted] {
			found = append(found, slices.DeleteFunc(names, func(name string) bool { return !kind.valid(name) })...)
		}
	}
	add("MACHINE", machineKind, slices.Collect(maps.Keys(full.Machines)))
	for _, machine := range full.Machines {
		add("MACHINE", machineKind, slices.Collect(maps.Keys(machine.Containers)))
	}
	add("APPLICATION", applicationKind, slices.Collect(maps.Keys(full.Applications)))
	for _, application := range full.Applications {
		add("UNIT", unitKind, slices.Collect(maps.Keys(application.Units)))
		for _, unit := range application.Units {
			add("UNIT", unitKind, slices.Collect(maps.Keys(unit.Subordinates)))
		}
	}
	return found
}
