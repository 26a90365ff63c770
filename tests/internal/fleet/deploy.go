package fleet

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/names"
)

// Option is Charm's one option.
const Option = "motto"

// Charm is what the fleet's units behave as if they ran.
var Charm = charmtest.New("link", "provides: {next: {interface: ring}}", "requires: {previous: {interface: ring}}").
	With("config.yaml", "options: {"+Option+": {type: string, default: none, description: Any text.}}\n").
	With("dispatch", "#!/bin/sh\ncase $JUJU_DISPATCH_PATH in hooks/install|hooks/update-status) status-set active;; esac\n")

const (
	unitsPerMachine = 10
	// placedAtOnce is the most units that one request may place.
	placedAtOnce = 250
	// hostsAtOnce is how many machines are given their units' passwords together.
	hostsAtOnce = 32
	nonce       = "fleet"
)

// Shape is the size of a fleet. Three or more applications are related in a ring.
type Shape struct {
	Applications, UnitsEach int
}

// Units is how many there are in all.
func (s Shape) Units() int { return s.Applications * s.UnitsEach }

// Counterparts is how many units each is related to.
func (s Shape) Counterparts() int {
	if s.Applications < 3 {
		return 0
	}
	return 2 * s.UnitsEach
}

// Application names one of a fleet's applications.
func Application(n int) string { return fmt.Sprintf("link%d", n) }

// Deploy fills the model that admin logs in to, and returns each unit's login.
// archive is Charm, packed. The machines are enrolled hosts, whose agents
// connect only to give the units their passwords.
func Deploy(ctx context.Context, admin api.Info, archive []byte, shape Shape) ([]api.Info, error) {
	conn, err := api.Open(ctx, admin, api.DialOpts{})
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer conn.Close()
	url, err := conn.UploadCharm(ctx, bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, errors.Trace(err)
	}
	hosts := make([]host, (shape.Units()+unitsPerMachine-1)/unitsPerMachine)
	for i := range hosts {
		if hosts[i].login, err = enrol(ctx, conn, admin, i); err != nil {
			return nil, errors.Trace(err)
		}
	}

	var logins []api.Info
	for n := range shape.Applications {
		if err := conn.Deploy(ctx, params.ApplicationDeploy{ApplicationName: Application(n), CharmURL: url}); err != nil {
			return nil, errors.Trace(err)
		}
		for batch := range slices.Chunk(make([]params.Placement, shape.UnitsEach), placedAtOnce) {
			for i := range batch {
				batch[i] = params.Placement{Scope: params.MachineScope, Directive: hosts[(len(logins)+i)%len(hosts)].login.Tag.Id()}
			}
			units, err := conn.AddUnits(ctx, params.AddApplicationUnits{ApplicationName: Application(n), NumUnits: len(batch), Placement: batch})
			if err != nil {
				return nil, errors.Trace(err)
			}
			for _, name := range units {
				login, host := admin, &hosts[len(logins)%len(hosts)]
				login.Tag, login.Password = names.NewUnitTag(name), password.Random()
				logins, host.units = append(logins, login), append(host.units, login)
			}
		}
	}
	for n := 0; n < shape.Applications && shape.Counterparts() > 0; n++ {
		ends := []string{Application(n) + ":next", Application((n+1)%shape.Applications) + ":previous"}
		if _, err := conn.AddRelation(ctx, params.AddRelation{Endpoints: ends}); err != nil {
			return nil, errors.Trace(err)
		}
	}
	return logins, startHosts(ctx, hosts)
}

// host is a machine with the logins of its units.
type host struct {
	login api.Info
	units []api.Info
}

// installerLogin finds the credentials with which an installer reports its steps.
var installerLogin = regexp.MustCompile(`Basic ([A-Za-z0-9+/=]+)`)

// enrol adds the nth machine, and returns its agent's login.
func enrol(ctx context.Context, conn *api.Conn, admin api.Info, n int) (api.Info, error) {
	added, err := conn.AddMachines(ctx, params.AddMachineParams{
		InstanceID: fmt.Sprintf("manual:host%d", n),
		Nonce:      nonce,
		Addresses:  []params.Address{{Value: fmt.Sprintf("127.1.%d.%d", n/250, 1+n%250)}},
		Hardware:   params.HardwareCharacteristics{Arch: new(runtime.GOARCH)},
	})
	if err != nil {
		return api.Info{}, errors.Trace(err)
	} else if added[0].Error != nil {
		return api.Info{}, added[0].Error
	}
	script, err := conn.ProvisioningScript(ctx, params.ProvisioningScriptParams{MachineID: added[0].Machine, Nonce: nonce})
	if err != nil {
		return api.Info{}, errors.Trace(err)
	}
	found := installerLogin.FindStringSubmatch(script)
	if found == nil {
		return api.Info{}, errors.New("cannot find the machine's password in its installer")
	}
	basic, err := base64.StdEncoding.DecodeString(found[1])
	login := admin
	login.Tag, login.Nonce = names.NewMachineTag(added[0].Machine), nonce
	_, login.Password, _ = strings.Cut(string(basic), ":")
	return login, errors.Trace(err)
}

func startHosts(ctx context.Context, hosts []host) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for batch := range slices.Chunk(hosts, hostsAtOnce) {
		var starting sync.WaitGroup
		for _, h := range batch {
			starting.Go(func() {
				if err := h.start(ctx); err != nil {
					fail(err)
				}
			})
		}
		starting.Wait()
	}
	return context.Cause(ctx)
}

func (h host) start(ctx context.Context) error {
	conn, err := api.Open(ctx, h.login, api.DialOpts{})
	if err != nil {
		return errors.Trace(err)
	}
	defer conn.Close()
	for _, unit := range h.units {
		if err := agentapi.NewDeployer(conn).SetPassword(ctx, unit.Tag.Id(), unit.Password); err != nil {
			return errors.Trace(err)
		}
	}
	return errors.Trace(agentapi.NewMachiner(conn).Started(ctx, agentapi.Host{Hostname: "host" + h.login.Tag.Id()}))
}
