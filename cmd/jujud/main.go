// Command jujud is the agent that runs on every machine, controllers included.
package main

import (
	"os"

	"github.com/grigri-dev/grigri/internal/jujud"
)

func main() { os.Exit(jujud.Main(os.Args[1:], os.Stdout, os.Stderr)) }
