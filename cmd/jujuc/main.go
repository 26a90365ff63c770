// Jujuc is every hook tool: it relays its name and arguments to the agent that
// is running the hook, and prints the answer.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/grigri-dev/grigri/internal/uniter/relay"
)

func main() {
	tool := filepath.Base(os.Args[0])
	if tool == "jujuc" {
		fmt.Fprintln(os.Stderr, "ERROR jujuc is not a command: hooks run it under the name of a hook tool, such as config-get")
		os.Exit(2)
	}
	code, err := relay.Client{
		Socket:    os.Getenv(relay.SocketVariable),
		ContextID: os.Getenv(relay.ContextVariable),
		Stdin:     os.Stdin,
		Stdout:    os.Stdout,
		Stderr:    os.Stderr,
	}.Run(tool, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}
	os.Exit(code)
}
