// Client shows the Go client at work. On the current controller it adds a model,
// deploys and relates two of the example charms, runs an action, and destroys the model.
//
//	make examples && examples/client/bin/client examples
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: client EXAMPLES_DIR")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(examples string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	info, err := api.LoadInfo(ctx, "")
	if err != nil {
		return err
	}
	controller, err := api.Open(ctx, info, api.DialOpts{})
	if err != nil {
		return err
	}
	defer controller.Close()

	created, err := controller.CreateModel(ctx, params.ModelCreateArgs{Name: "go-example"})
	if err != nil {
		return err
	}
	defer func() {
		// This runs even after an interrupt. The controller finishes the removal by itself.
		doomed := params.DestroyModelParams{ModelTag: "model-" + created.UUID}
		err = errors.Join(err, controller.DestroyModel(context.WithoutCancel(ctx), doomed))
	}()
	model, err := controller.OpenModel(ctx, created.Name)
	if err != nil {
		return err
	}
	defer model.Close()
	return greet(ctx, model, examples)
}

func greet(ctx context.Context, model *api.Conn, examples string) error {
	for _, name := range []string{"greeter", "web"} {
		url, err := model.UploadCharmPath(ctx, filepath.Join(examples, name))
		if err != nil {
			return err
		}
		if err := model.Deploy(ctx, params.ApplicationDeploy{ApplicationName: name, CharmURL: url, NumUnits: 1}); err != nil {
			return err
		}
	}
	if err := model.SetApplicationConfig(ctx, params.ConfigSet{ApplicationName: "greeter", Config: map[string]string{"greeting": "Hello from Go"}}); err != nil {
		return err
	}
	if _, err := model.AddRelation(ctx, params.AddRelation{Endpoints: []string{"web", "greeter"}}); err != nil {
		return err
	}

	fmt.Println("waiting for web/0 to be active")
	status, err := model.AwaitStatus(ctx, func(status params.FullStatus) bool {
		return status.Applications["web"].Units["web/0"].WorkloadStatus.Status == "active"
	})
	if err != nil {
		return err
	}
	fmt.Println("web/0 is", status.Applications["web"].Units["web/0"].WorkloadStatus.Info)

	task, err := model.RunAction(ctx, "greeter/leader", "greet", map[string]any{"name": "gopher"})
	if err != nil {
		return err
	}
	fmt.Printf("greeter says %s\n", task.Output["greeting"])
	return nil
}
