//go:build linux

package local

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/uuid"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

func (r rig) checkInstances(c *gc.C, want ...cloud.Instance) {
	instances, err := r.env.Instances(context.Background())
	c.Assert(err, jc.ErrorIsNil)
	c.Check(instances, jc.DeepEquals, want)
}

func (r rig) checkNoTrace(c *gc.C, id string) {
	c.Check(machineIn(r.env.dir, id).root, jc.DoesNotExist)
	claims, err := readDir(filepath.Join(r.spec.Cloud.Endpoint, addressesDir))
	c.Check(err, jc.ErrorIsNil)
	c.Check(claims, gc.HasLen, 0)
}

func (s *suite) TestInstanceLifeCycle(c *gc.C) {
	s.checkInstances(c)
	m, instance := s.start(c, "7")
	s.checkInstances(c, instance)
	c.Check(instance.ID, gc.Equals, "juju-"+s.spec.ModelUUID[30:]+"-7")
	c.Check(instance.Base, gc.Matches, `[a-z]+@[a-z0-9.]+`)
	c.Check(instance.Hardware, gc.Matches, `arch=\w+ cores=\d+ mem=\d+M`)
	conf, err := agent.Read(agent.ConfigPath(m.paths().DataDir, m.tag()))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(conf.Values, jc.DeepEquals, map[string]string{
		"PROVIDER_TYPE": "local", "BIND_ADDRESS": instance.Addresses[0].Value, "ROOT_DIR": m.root,
	})

	c.Log("Starting it again adopts it.")
	running := noted(c, m, "agents", 1)
	_, again := s.start(c, "7")
	c.Check(again, jc.DeepEquals, instance)
	checkAlive(c, true, running)

	c.Assert(os.MkdirAll(filepath.Join(m.root, "cache", "x"), 0o755), jc.ErrorIsNil)
	c.Assert(os.Chmod(filepath.Join(m.root, "cache"), 0o500), jc.ErrorIsNil)
	for range 2 {
		c.Assert(s.env.StopInstance(context.Background(), instance.ID), jc.ErrorIsNil)
	}
	checkAlive(c, false, running)
	s.checkInstances(c)
	s.checkNoTrace(c, "7")
}

func (s *suite) TestStartThatWasCutShortIsReplaced(c *gc.C) {
	m, instance := s.start(c, "0")
	old := noted(c, m, "agents", 1)
	c.Assert(os.Remove(filepath.Join(m.root, recordFile)), jc.ErrorIsNil)
	s.checkInstances(c)
	s.start(c, "0")
	checkAlive(c, false, old)
	s.checkInstances(c, instance)
}

func (s *suite) TestLockKeepsOthersFromOneMachine(c *gc.C) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	free := func() { c.Error("a free machine was waited for") }
	unlock, err := s.env.LockMachine(ctx, "0", free)
	c.Assert(err, jc.ErrorIsNil)
	unlockOther, err := s.env.LockMachine(ctx, "1", free)
	c.Assert(err, jc.ErrorIsNil)
	unlockOther()
	s.checkInstances(c)

	c.Log("The holder lets go while a second waits, and a third must wait for that one.")
	unlock, err = s.env.LockMachine(ctx, "0", unlock)
	c.Assert(err, jc.ErrorIsNil)
	_, err = s.env.LockMachine(ctx, "0", cancel)
	c.Check(errors.Is(err, context.Canceled), jc.IsTrue)

	unlock()
	left, err := readDir(s.env.dir)
	c.Check(err, jc.ErrorIsNil)
	c.Check(left, gc.HasLen, 0)
}

func (s *suite) TestFailedStartLeavesNothing(c *gc.C) {
	for _, t := range []struct {
		change    func(*provider.StartParams)
		err       string
		permanent bool
	}{
		{func(p *provider.StartParams) { p.Placement = "zone=a" }, `cannot place a machine at "zone=a".*`, true},
		{func(p *provider.StartParams) { p.Constraints.Arch = new("s390x") }, `cannot meet the constraint arch=s390x.*`, true},
		{func(p *provider.StartParams) { p.ToolsDir = c.MkDir() }, `cannot install jujud on machine 0: .*`, false},
		{func(p *provider.StartParams) { p.InstanceConfig.APIInfo.CACert = "" }, `.*cacert is missing`, false},
	} {
		params := s.params("0")
		t.change(&params)
		_, err := s.env.StartInstance(context.Background(), params)
		c.Check(err, gc.ErrorMatches, t.err)
		c.Check(errors.Is(err, errors.NotSupported), gc.Equals, t.permanent)
		s.checkNoTrace(c, "0")
	}
}

func (s *suite) TestAddressesNeverClash(c *gc.C) {
	c.Assert(os.Mkdir(filepath.Join(s.spec.Cloud.Endpoint, addressesDir), 0o755), jc.ErrorIsNil)
	m := machineIn(s.env.dir, "0")
	taken, _ := m.claim(m.addresses()[0])
	c.Assert(os.Symlink("another machine", taken), jc.ErrorIsNil)
	address, err := m.claimAddress()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(address, gc.Equals, m.addresses()[1])
	c.Assert(m.releaseAddress(), jc.ErrorIsNil)
	claims, _ := readDir(filepath.Dir(taken))
	c.Check(claims, jc.DeepEquals, m.addresses()[:1])
}

func (s *suite) TestDestroyKeepsToItsModel(c *gc.C) {
	neighbour := s.rig
	neighbour.spec.ModelUUID = uuid.NewString()
	neighbour.env, _ = openEnviron(neighbour.spec)
	kept, instance := neighbour.start(c, "0")
	m, _ := s.start(c, "0")
	running := noted(c, m, "agents", 1)

	c.Assert(s.env.StopInstance(context.Background(), instance.ID), jc.ErrorIsNil)
	c.Assert(s.env.Destroy(context.Background()), jc.ErrorIsNil)
	checkAlive(c, false, running)
	c.Check(s.env.dir, jc.DoesNotExist)
	checkAlive(c, true, supervisorOf(c, kept))
	neighbour.checkInstances(c, instance)
}

func (s *suite) TestDestroyControllerChecksTheDirectory(c *gc.C) {
	wrong := s.rig
	wrong.spec.ControllerUUID = uuid.NewString()
	c.Check(wrong.destroy(), gc.ErrorMatches, `.* is not the directory of controller .*`)
	for _, endpoint := range []string{"", s.clientDir} {
		wrong.spec.Cloud.Endpoint = endpoint
		c.Check(wrong.destroy(), gc.ErrorMatches, `.* is not the directory of a local controller`)
	}
	c.Check(s.spec.Cloud.Endpoint, jc.IsDirectory)
}

func (s *suite) TestRootDoesNotStartAUsersController(c *gc.C) {
	if os.Geteuid() != 0 {
		c.Skip("only root can give a directory to another user")
	}
	c.Assert(os.Chown(s.spec.Cloud.Endpoint, 65534, -1), jc.ErrorIsNil)
	c.Check(Start(context.Background(), s.spec.Cloud), gc.ErrorMatches, "the controller belongs to the user with id 65534\n.*")
}

// bootstrap makes machine 0 a controller, with ports that were free a moment ago.
func (r rig) bootstrap(c *gc.C, ready func() error) (api string, err error) {
	params := r.params("0")
	err = Provider{}.Bootstrap(context.Background(), r.spec, provider.BootstrapParams{
		StartParams: params,
		Configure: func(instance cloud.Instance) (agent.Config, map[string][]byte, error) {
			listener, err := net.Listen("tcp", instance.Addresses[0].Value+":0")
			c.Assert(err, jc.ErrorIsNil)
			defer listener.Close()
			api = listener.Addr().String()
			port := listener.Addr().(*net.TCPAddr).Port
			conf, err := params.InstanceConfig.AgentConfig(names.NewMachineTag("0"), version.Current())
			conf.Jobs = []agent.Job{agent.JobManageModel}
			conf.Serving = &agent.ServingInfo{APIPort: port, StatePort: port, Cert: "certificate", PrivateKey: "key"}
			return conf, nil, err
		},
		Ready:    func(context.Context) error { return ready() },
		Progress: func(string) {},
	})
	return api, err
}

func (s *suite) TestStartNamesATakenPort(c *gc.C) {
	api, err := s.bootstrap(c, func() error { return nil })
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(Stop(context.Background(), s.spec.Cloud), jc.ErrorIsNil)
	listener, err := net.Listen("tcp", api)
	c.Assert(err, jc.ErrorIsNil)
	defer listener.Close()
	host, port, _ := net.SplitHostPort(api)
	c.Check(Start(context.Background(), s.spec.Cloud), gc.ErrorMatches,
		fmt.Sprintf("cannot start machine 0: port %s is already in use on %s\nStop the program .*", port, host))

	c.Assert(listener.Close(), jc.ErrorIsNil)
	c.Assert(Start(context.Background(), s.spec.Cloud), jc.ErrorIsNil)

	c.Log("The controller's machine outlives its model.")
	c.Assert(s.env.Destroy(context.Background()), jc.ErrorIsNil)
	checkAlive(c, true, supervisorOf(c, machineIn(s.env.dir, "0")))
}

func (s *suite) TestBootstrapRemovesOnlyAbandonedControllers(c *gc.C) {
	_, err := s.bootstrap(c, func() error { return nil })
	c.Assert(err, jc.ErrorIsNil)

	abandoned := s.newRig(c)
	m := machineIn(abandoned.env.dir, "0")
	_, err = abandoned.bootstrap(c, func() error {
		kill(c, noted(c, m, "agents", 1), syscall.SIGKILL)
		noted(c, m, "agents", 2)
		return errors.New("no answer")
	})
	c.Check(err, gc.ErrorMatches, `no answer\nmachine-0.out ends with:\n  .* the agent ended on signal 9 .*`)
	orphan := supervisorOf(c, m)

	busy := s.newRig(c)
	_, err = busy.bootstrap(c, func() error {
		_, err := s.newRig(c).bootstrap(c, func() error { return nil })
		return err
	})
	c.Assert(err, jc.ErrorIsNil)
	checkAlive(c, false, orphan)
	c.Check(abandoned.spec.Cloud.Endpoint, jc.DoesNotExist)
	checkAlive(c, true, supervisorOf(c, machineIn(busy.env.dir, "0")), supervisorOf(c, machineIn(s.env.dir, "0")))
}
