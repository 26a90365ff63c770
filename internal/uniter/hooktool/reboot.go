package hooktool

import "context"

func jujuReboot(in *invocation) body {
	now := in.flags.boolean("End this hook at once, and run it again after the reboot", "now")
	return func(_ context.Context, args []string) error {
		if err := atMost(0, args); err != nil {
			return err
		}
		return in.hook.Reboot(*now)
	}
}
