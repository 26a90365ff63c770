// Package reissue carries new credentials to a machine's agent that cannot log in.
//
// They travel outside the API, as a file in the agent's directory that only its
// user may read, so whoever delivers them already has the machine. The agent
// looks for the file when it is refused, and keeps it only if the controller
// accepts it, so a stale or wrong one does no harm.
package reissue

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
)

// Offer is credentials for an agent to try. It replaces the password at its first login.
type Offer struct {
	Password string `json:"password"`
	Nonce    string `json:"nonce"`
}

// Path is the offer's file in an agent's directory.
func Path(agentDir string) string { return filepath.Join(agentDir, "reissued-credentials") }

// Content is what the file holds.
func (o Offer) Content() []byte {
	// Two strings always encode.
	data, _ := json.Marshal(o)
	return data
}

// Write leaves the offer in an agent's directory on this host.
func (o Offer) Write(agentDir string) error {
	return atomicfile.Write(Path(agentDir), o.Content(), 0o600)
}

// Read returns the offer in an agent's directory, or an fs.ErrNotExist.
func Read(agentDir string) (offer Offer, _ error) {
	data, err := os.ReadFile(Path(agentDir))
	if err == nil {
		err = json.Unmarshal(data, &offer)
	}
	return offer, errors.Annotate(err, "cannot read the reissued credentials")
}

// Script does what Write does, when it is fed to sh. It fails on a host that
// lacks that agent of that model. quote makes a word of any text.
func (o Offer) Script(agentDir, modelUUID string, quote func(string) string) string {
	return fmt.Sprintf(`(
  conf=%s file=%s
  if ! grep -qsF %s "$conf" "$conf.last-good"; then
    echo "this host is not that machine: $conf is missing, or is another model's" >&2
    exit 1
  fi
  umask 077 && printf '%%s' %s >"$file.new" && mv "$file.new" "$file"
)
`, quote(filepath.Join(agentDir, "agent.conf")), quote(Path(agentDir)), quote(modelUUID), quote(string(o.Content())))
}
