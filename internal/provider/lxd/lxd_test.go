package lxd

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/simplestreams"
	"github.com/grigri-dev/grigri/internal/simplestreams/streamtest"
	"github.com/grigri-dev/grigri/names"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

const (
	controllerUUID = "11111111-1111-4111-8111-111111111111"
	modelUUID      = "22222222-2222-4222-8222-222222abcdef"
	instancePath   = "/1.0/instances/juju-abcdef-1"
)

// suite covers what the system tests' daemon cannot show, such as a cluster or
// Ubuntu's image server. Its daemon gives canned answers and contacts nobody.
type suite struct {
	server *http.Server
	socket string
	// answers holds JSON by path.
	answers sync.Map
	// onRequest, if set, sees each request before it is answered.
	onRequest atomic.Pointer[func(*http.Request)]
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	s.socket = filepath.Join(c.MkDir(), "s")
	listener, err := net.Listen("unix", s.socket)
	c.Assert(err, jc.ErrorIsNil)
	s.answers.Clear()
	s.onRequest.Store(nil)
	s.answers.Store("/1.0", `{"environment": {"architectures": ["aarch64"], "driver": "lxc | qemu", "server_name": "a", "server_clustered": true}}`)
	s.answers.Store("/1.0/cluster/members", `[{"server_name": "a", "status": "Online"}, {"server_name": "b", "status": "Online"}, {"server_name": "c", "status": "Offline"}]`)
	s.answers.Store("/1.0/profiles/default", `{"devices": {"disk": {"type": "disk", "path": "/", "pool": "default"}, "eth0": {"type": "nic", "network": "lxdbr0"}}}`)
	s.server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if see := s.onRequest.Load(); see != nil {
			(*see)(r)
		}
		if answer, ok := s.answers.Load(r.URL.Path); ok {
			_ = json.NewEncoder(w).Encode(map[string]any{"type": "sync", "metadata": json.RawMessage(answer.(string))})
		} else {
			http.Error(w, `{"error": "not found"}`, http.StatusNotFound)
		}
	})}
	go func(server *http.Server) { _ = server.Serve(listener) }(s.server)
}

func (s *suite) TearDownTest(c *gc.C) { c.Check(s.server.Close(), jc.ErrorIsNil) }

func (s *suite) environ(c *gc.C, settings string) *environ {
	values := make(map[string]string)
	for _, word := range strings.Fields(settings) {
		key, value, _ := strings.Cut(word, "=")
		values[key] = value
	}
	model, err := config.New(values)
	c.Assert(err, jc.ErrorIsNil)
	spec := provider.Spec{ControllerUUID: controllerUUID, ModelUUID: modelUUID, Config: model}
	return newEnviron(lxdclient.New(s.socket), spec, testclock.NewDilatedWallClock(time.Millisecond))
}

func params(c *gc.C, base, cons string) provider.StartParams {
	parsed, err := constraints.Parse(cons)
	c.Assert(err, jc.ErrorIsNil)
	icfg, err := instancecfg.NewBootstrapInstanceConfig(names.NewControllerTag(controllerUUID), parsed, parsed, "")
	c.Assert(err, jc.ErrorIsNil)
	return provider.StartParams{MachineID: "1", Base: base, Constraints: parsed, InstanceConfig: icfg}
}

func (s *suite) TestChoiceOfImage(c *gc.C) {
	s.answers.Store("/1.0/images/aliases/juju/ubuntu@20.04/arm64", `{"target": "f1"}`)
	s.answers.Store("/1.0/images/aliases/mine", `{"target": "f1"}`)
	s.answers.Store("/1.0/images/f1", `{"fingerprint": "f1", "type": "container"}`)
	const releases = "https://cloud-images.ubuntu.com/releases"
	for _, t := range []struct {
		settings, base, cons string
		want                 lxdclient.Source
	}{
		{"", "", "", lxdclient.Source{Server: releases, Alias: "24.04/arm64"}},
		{"", "ubuntu@22.04", "", lxdclient.Source{Server: releases, Alias: "22.04/arm64"}},
		{"default-base=ubuntu@22.04/stable", "", "", lxdclient.Source{Server: releases, Alias: "22.04/arm64"}},
		{"image-stream=daily", "", "", lxdclient.Source{Server: "https://cloud-images.ubuntu.com/daily", Alias: "24.04/arm64"}},
		{"image-metadata-url=https://mirror.example", "", "", lxdclient.Source{Server: "https://mirror.example", Alias: "24.04/arm64"}},
		{"", "ubuntu@20.04", "", lxdclient.Source{Fingerprint: "f1", Alias: "juju/ubuntu@20.04/arm64"}},
		{"", "ubuntu@20.04", "virt-type=virtual-machine", lxdclient.Source{Server: releases, Alias: "20.04/arm64"}},
		{"lxd-image=mine", "ubuntu@22.04", "", lxdclient.Source{Fingerprint: "f1", Alias: "mine"}},
		{"lxd-image=missing", "", "image-id=f1", lxdclient.Source{Fingerprint: "f1", Alias: "f1"}},
	} {
		spec, err := s.environ(c, t.settings).plan(context.Background(), params(c, t.base, t.cons))
		c.Check(err, jc.ErrorIsNil)
		c.Check(spec.Source, gc.Equals, t.want, gc.Commentf("%v", t))
	}
	_, err := s.environ(c, "lxd-image=mine").plan(context.Background(), params(c, "", "virt-type=virtual-machine"))
	c.Check(err, gc.ErrorMatches, `(?s)the image "mine" is for a container, .*`)
}

func (s *suite) TestAPublishedImageCanBeChosen(c *gc.C) {
	image := streamtest.Container("ubuntu@24.04", "arm64", "20260101", "a")
	server := streamtest.Start(image, streamtest.Container("ubuntu@24.04", "amd64", "20260101", "b"))
	defer server.Close()
	ctx, e := context.Background(), s.environ(c, "image-metadata-url="+server.URL)
	listed, err := e.PublishedImages(ctx, simplestreams.Server{URL: server.URL})
	c.Check(err, jc.ErrorIsNil)
	c.Check(listed, jc.DeepEquals, []cloud.Image{image})

	spec, err := e.plan(ctx, params(c, "", "image-id=aaaaaaaaaaaa"))
	c.Check(err, jc.ErrorIsNil)
	c.Check(spec.Source, gc.Equals, lxdclient.Source{Server: server.URL, Fingerprint: image.Fingerprint, Alias: "aaaaaaaaaaaa"})
	_, err = e.plan(ctx, params(c, "", "image-id=aaaaaaaaaaaa virt-type=virtual-machine"))
	c.Check(err, gc.ErrorMatches, `(?s)the image "a+" is for a container, .*`)
	_, err = e.plan(ctx, params(c, "", "image-id=bbbbbbbbbbbb"))
	c.Check(err, gc.ErrorMatches, `(?s)neither LXD nor .* has an image "b+" for arm64.*grigri images.*`)

	server.Close()
	_, err = e.plan(ctx, params(c, "", "image-id=aaaaaaaaaaaa"))
	c.Check(err, gc.ErrorMatches, ".* cannot be searched for it: .*")
	c.Check(errors.Is(err, errors.NotSupported), jc.IsFalse, gc.Commentf("an outage must be retried"))
	s.answers.Store("/1.0/images/aaaaaaaaaaaa", `{"fingerprint": "cached", "type": "container"}`)
	spec, err = e.plan(ctx, params(c, "", "image-id=aaaaaaaaaaaa"))
	c.Check(err, jc.ErrorIsNil)
	c.Check(spec.Source.Fingerprint, gc.Equals, "cached")
}

func (s *suite) TestConstraints(c *gc.C) {
	args := params(c, "", "cores=2 mem=1G root-disk=8G root-disk-source=fast zones=a,b,c instance-type=c2-m4 virt-type=virtual-machine")
	spec, err := s.environ(c, "").plan(context.Background(), args)
	c.Assert(err, jc.ErrorIsNil)
	c.Check([]string{spec.Type, spec.Target, spec.InstanceType, spec.Config["limits.cpu"], spec.Config["limits.memory"], spec.Config["security.nesting"]},
		jc.DeepEquals, []string{"virtual-machine", "b", "c2-m4", "2", "1024MiB", ""})
	c.Check(spec.Devices, jc.DeepEquals, lxdclient.Devices{"disk": {"type": "disk", "path": "/", "pool": "fast", "size": "8192MiB"}})
	c.Check(hardware(lxdclient.Instance{Architecture: "aarch64", Type: spec.Type, Location: spec.Target, ExpandedConfig: spec.Config, ExpandedDevices: spec.Devices}),
		gc.Equals, "arch=arm64 cores=2 mem=1024M root-disk=8192M availability-zone=b virt-type=virtual-machine")
}

func (s *suite) TestRefusals(c *gc.C) {
	for message, change := range map[string]func(*provider.StartParams){
		"cannot place a machine in zone c: LXD has a, b": func(p *provider.StartParams) { p.Placement = "zone=c" },
		`cannot tag an instance with "vendor-data"`:      func(p *provider.StartParams) { p.InstanceConfig.Tags["vendor-data"] = "x" },
		"a controller must be a container": func(p *provider.StartParams) {
			p.InstanceConfig.Tags["juju-is-controller"], p.Constraints.VirtType = "true", new("virtual-machine")
		},
	} {
		args := params(c, "", "")
		change(&args)
		_, err := s.environ(c, "").StartInstance(context.Background(), args)
		c.Check(err, gc.ErrorMatches, "(?s)"+message+".*")
		c.Check(errors.Is(err, errors.NotSupported), jc.IsTrue)
	}

	s.answers.Store(instancePath, `{"name": "juju-abcdef-1"}`)
	_, err := s.environ(c, "").StartInstance(context.Background(), params(c, "", ""))
	c.Check(err, gc.ErrorMatches, "(?s)LXD has an instance called juju-abcdef-1 that is not this model's.*")
}

func (s *suite) TestDeposedControllerSparesItsSuccessorsInstance(c *gc.C) {
	var deleted atomic.Bool
	// start runs a start whose creation fails, as an instance with the given nonce appears.
	start := func(args provider.StartParams, nonce string) error {
		deleted.Store(false)
		s.onRequest.Store(new(func(r *http.Request) {
			switch r.Method {
			case http.MethodPost:
				instance, _ := json.Marshal(map[string]any{"name": "juju-abcdef-1", "config": map[string]string{
					controllerKey: controllerUUID, modelKey: modelUUID, machineKey: "1", nonceKey: nonce,
				}})
				s.answers.Store(instancePath, string(instance))
			case http.MethodDelete:
				deleted.Store(true)
			}
		}))
		_, err := s.environ(c, "").StartInstance(context.Background(), args)
		return err
	}
	args := params(c, "", "")
	c.Check(start(args, "successor"), gc.NotNil)
	c.Check(deleted.Load(), jc.IsFalse)

	args.Confirm = func(context.Context) error { return errors.New("deposed") }
	c.Check(start(args, "successor"), gc.ErrorMatches, "deposed")
	c.Check(deleted.Load(), jc.IsFalse)

	s.answers.Delete(instancePath)
	c.Check(start(args, args.InstanceConfig.MachineNonce), gc.NotNil)
	c.Check(deleted.Load(), jc.IsTrue)
}

func (s *suite) TestIPv6AloneIsEnoughOnlyWhereThereIsNoIPv4(c *gc.C) {
	s.answers.Store(instancePath+"/state", `{"network": {"eth0": {"addresses": [{"family": "inet6", "address": "fd42::2", "scope": "global"}]}}}`)
	instance := lxdclient.Instance{Name: "juju-abcdef-1", ExpandedDevices: lxdclient.Devices{"eth0": {"type": "nic", "network": "lxdbr0"}}}
	await := func(ipv4 string) ([]string, error) {
		s.answers.Store("/1.0/networks", `[{"name": "lxdbr0", "type": "bridge", "managed": true, "config": {"ipv4.address": "`+ipv4+`"}}]`)
		return s.environ(c, "").awaitAddresses(context.Background(), instance)
	}
	_, err := await("10.0.0.1/24")
	c.Check(err, gc.ErrorMatches, `(?s)juju-abcdef-1 got no address from network lxdbr0 in 2m0s\n.*"sudo ufw allow in on lxdbr0".*`)
	addresses, err := await("none")
	c.Check(err, jc.ErrorIsNil)
	c.Check(addresses, jc.DeepEquals, []string{"fd42::2"})
}

func (s *suite) TestPrepareGivesTheWayOut(c *gc.C) {
	defer os.Unsetenv("LXD_SOCKET")
	prepare := func(socket string) error {
		c.Assert(os.Setenv("LXD_SOCKET", socket), jc.ErrorIsNil)
		_, err := Provider{}.Prepare(context.Background(), provider.PrepareParams{})
		return err
	}
	c.Check(prepare(s.socket), jc.ErrorIsNil)
	s.answers.Store("/1.0/profiles/default", `{}`)
	c.Check(prepare(s.socket), gc.ErrorMatches, `LXD is not set up: .*\nRun "lxd init --auto".`)
	c.Check(prepare(s.socket+"x"), gc.ErrorMatches, "cannot find LXD: .*\nStart LXD, or correct LXD_SOCKET.")
	c.Assert(os.WriteFile(s.socket+"x", nil, 0o600), jc.ErrorIsNil)
	c.Check(prepare(s.socket+"x"), gc.ErrorMatches, "cannot reach LXD: LXD is not listening on .*\nStart it with .*")
}
