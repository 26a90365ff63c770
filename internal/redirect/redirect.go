// Package redirect tells a machine's agent where its controller has gone, when the controller cannot.
//
// The word is a file of addresses in the agent's data directory, which the agent
// takes before its next attempt to connect. It trusts only its own CA wherever it
// dials, so a wrong address does no harm.
package redirect

import (
	"fmt"
	"path"
	"strings"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/sshclient"
)

// Path is the file's place.
func Path(dataDir string) string { return path.Join(dataDir, "controller-addresses") }

// Content is the file's text.
func Content(addresses []string) string { return strings.Join(addresses, " ") + "\n" }

// Script leaves the file on a real machine and in its containers, when root runs it there.
func Script(addresses []string) string {
	dataDir := agent.PathsUnder("/").DataDir
	return fmt.Sprintf(`printf %%s %s >%[2]s || exit
for container in %[3]s/containers/*; do
  [ ! -e "$container" ] || printf %%s %[1]s | PATH=$PATH:/snap/bin lxc --force-local file push - "${container##*/}%[2]s" || status=1
done
exit ${status-0}`, sshclient.Quote(Content(addresses)), Path(dataDir), dataDir)
}
