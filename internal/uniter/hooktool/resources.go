package hooktool

import (
	"context"

	"github.com/juju/errors"
)

func resourceTools() []tool {
	return []tool{{"resource-get", "<resource name>", "Get the path to the locally cached resource file.", resourceGet}}
}

func resourceGet(in *invocation) body {
	return func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("missing required resource name")
		}
		if err := atMost(1, args); err != nil {
			return err
		}
		path, err := in.hook.Resource(ctx, args[0])
		if err != nil {
			return errors.Annotate(err, "could not download resource")
		}
		// charmhelpers would take a newline for part of the path.
		in.stdout.WriteString(path)
		return nil
	}
}
