package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/names"
)

func modelDefaultsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "model-defaults [CLOUD[/REGION]] [KEY | KEY=VALUE...]",
		Short: "Show or change the configuration that new models start with",
		Long: `Show or change the configuration that new models start with.

Each cloud has its own, and a region's outrank its cloud's. A model that exists
takes a new default when "grigri model-config --reset" names the key.`,
		Example: `  grigri model-defaults
  grigri model-defaults update-status-hook-interval=1m
  grigri model-defaults --cloud rack --region east --reset apt-mirror`,
		Args: positional("setting*"),
	}
	controllerName, out := controllerFlag(cmd), inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	cloudName := cmd.Flags().String("cloud", "", "The `cloud`, if not the controller's own")
	region := cmd.Flags().String("region", "", "The `region`, as [CLOUD/]REGION")
	skipFixed := cmd.Flags().Bool("ignore-read-only-fields", false, "Skip the keys that cannot be set, such as name and uuid")
	read := inv.settingFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if named, _, qualified := strings.Cut(*region, "/"); qualified && *cloudName != "" && *cloudName != named {
			return usageErrorf("cannot use both cloud %q and cloud %q", *cloudName, named)
		}
		return inv.withController(ctx, *controllerName, func(session controllerSession) error {
			clouds, err := session.clouds(ctx)
			if err != nil {
				return err
			}
			place := *region
			if *cloudName != "" && !strings.Contains(place, "/") {
				place = cloudAndRegion(*cloudName, place)
			} else if place == "" && len(args) > 0 && !strings.Contains(args[0], "=") {
				if _, _, err := findPlace(clouds, args[0]); err == nil || strings.Contains(args[0], "/") {
					place, args = args[0], args[1:]
				}
			}
			name, region, err := findPlace(clouds, place)
			if err != nil {
				return err
			}
			request, changes, err := read(args)
			if err != nil {
				return err
			}
			if !request.changes() {
				return showModelDefaults(ctx, session, out, names.NewCloudTag(name), region, request.key)
			}
			maps.DeleteFunc(changes, func(key string, _ *string) bool { return *skipFixed && config.Fixed(key) })
			if err := tell(ctx, session.Conn, modelManagerAPI, "SetModelDefaults", params.SetModelDefaults{Config: []params.ModelDefaultValues{
				{CloudTag: names.NewCloudTag(name).String(), CloudRegion: region, Config: changes.wire()},
			}}); err != nil {
				return err
			}
			inv.warnOfUnknownKeys(changes)
			return nil
		})
	}
	return cmd
}

// findPlace reads CLOUD, CLOUD/REGION, or a REGION of the controller's own cloud, which is what "" means.
func findPlace(clouds map[string]params.Cloud, text string) (name, region string, err error) {
	var own string
	for name, definition := range clouds {
		if definition.IsControllerCloud || len(clouds) == 1 {
			own = name
		}
	}
	name, region, qualified := strings.Cut(text, "/")
	if _, known := clouds[name]; !known && !qualified {
		if _, err := clouddef.Region(own, clouds[own], name); err == nil {
			name, region = own, name
		}
	}
	if builtIn := clouddef.BuiltIn(); clouds[name].Type == "" && builtIn[name].Type == clouddef.LXD && builtIn[own].Type == clouddef.LXD {
		name = own
	}
	if _, known := clouds[name]; !known || !names.IsValidCloud(name) {
		return "", "", errors.Errorf("cloud %q not found: the controller has %s\nAdd it with \"grigri add-cloud\" and --controller.", name, strings.Join(terminal.SortedKeys(clouds), ", "))
	}
	_, err = clouddef.Region(name, clouds[name], region)
	return name, region, err
}

type defaultsView struct {
	Default    any                 `json:"default,omitempty"`
	Controller any                 `json:"controller,omitempty"`
	Regions    []regionDefaultView `json:"regions,omitempty"`
}

type regionDefaultView struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
}

func showModelDefaults(ctx context.Context, session controllerSession, out output, cloud names.CloudTag, region, only string) error {
	result, err := askAbout[params.ModelDefaultsResult](ctx, session.Conn, modelManagerAPI, "ModelDefaultsForClouds", cloud)
	if err != nil {
		return err
	} else if result.Error != nil {
		return result.Error
	}
	if _, ok := result.Config[only]; !ok && only != "" {
		return errors.Errorf("key %q not found in the model defaults\nList the keys with \"grigri model-defaults\".", only)
	}
	cell := func(value any) string {
		if value == nil {
			return "-"
		}
		return cmp.Or(settingText(value), `""`)
	}
	views, table := map[string]defaultsView{}, terminal.Table{Header: []string{"Attribute", "Default", "Controller"}}
	for _, key := range slices.Sorted(maps.Keys(result.Config)) {
		if only != "" && key != only {
			continue
		}
		levels := result.Config[key]
		view := defaultsView{Default: levels.Default, Controller: levels.Controller}
		table.Add(key, cell(levels.Default), cell(levels.Controller))
		for _, level := range levels.Regions {
			if region == "" || level.RegionName == region {
				view.Regions = append(view.Regions, regionDefaultView{level.RegionName, level.Value})
				table.Add("  "+level.RegionName, cell(level.Value), "-")
			}
		}
		views[key] = view
	}
	return out.write(views, table.String)
}
