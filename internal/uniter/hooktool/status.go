package hooktool

import (
	"context"

	"github.com/grigri-dev/grigri/internal/status"
)

func statusTools() []tool {
	return []tool{
		{"application-version-set", "<new-version>", "Set the workload version that status shows.", applicationVersionSet},
		{"status-get", "", "Print the status of the workload.", statusGet},
		{"status-set", "<maintenance | blocked | waiting | active> [message]", "Set the status of the workload.", statusSet},
	}
}

func applicationVersionSet(in *invocation) body {
	return func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("no version specified")
		}
		if err := atMost(1, args); err != nil {
			return err
		}
		return in.hook.SetWorkloadVersion(ctx, args[0])
	}
}

func statusSet(in *invocation) body {
	application := in.flags.boolean("Set the application's status (leader only)", "application")
	return func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("invalid args, require <status> [message]")
		}
		info := status.Info{Status: status.Value(args[0]), Message: optional(args, 1)}
		if !info.Status.SettableByCharm() {
			return usagef("invalid status %q, expected one of [maintenance blocked waiting active]", args[0])
		}
		if err := atMost(2, args); err != nil {
			return err
		}
		if *application {
			return in.hook.SetApplicationStatus(ctx, info)
		}
		return in.hook.SetStatus(ctx, info)
	}
}

func statusGet(in *invocation) body {
	out := in.output()
	includeData := in.flags.boolean("Print the message and data too", "include-data")
	application := in.flags.boolean("Print the status of the application and its units (leader only)", "application")
	details := func(info status.Info) map[string]any {
		fields := map[string]any{"status": info.Status}
		if *includeData {
			fields["message"], fields["status-data"] = info.Message, nonNil(info.Data)
		}
		return fields
	}
	return func(ctx context.Context, args []string) error {
		if err := atMost(0, args); err != nil {
			return err
		}
		if !*application {
			info, err := in.hook.Status(ctx)
			if err != nil {
				return err
			}
			if !*includeData && out.format == "smart" {
				return out.print(string(info.Status))
			}
			return out.print(details(info))
		}

		all, err := in.hook.ApplicationStatus(ctx)
		if err != nil {
			return err
		}
		if !*includeData && out.format == "smart" {
			return out.print(string(all.Application.Status))
		}
		units := map[string]any{}
		for name, info := range all.Units {
			units[name] = details(info)
		}
		fields := details(all.Application)
		fields["units"] = units
		return out.print(map[string]any{"application-status": fields})
	}
}
