package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

const longWait = 2 * time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

// user runs commands with an environment and client files of their own.
type user struct {
	env   map[string]string
	stdin string
	// clock is nil for the real one.
	clock clock.Clock
}

func (u *user) SetUpTest(c *gc.C) {
	*u = user{env: map[string]string{"JUJU_DATA": c.MkDir()}}
}

// stream is output that can be awaited while its command runs.
type stream struct {
	mu      sync.Mutex
	text    strings.Builder
	written chan struct{}
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.written <- struct{}{}:
	default:
	}
	return s.text.Write(p)
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *stream) await(c *gc.C, text string) {
	deadline := time.After(longWait)
	for !strings.Contains(s.String(), text) {
		select {
		case <-s.written:
		case <-deadline:
			c.Fatalf("no %q in %q", text, s)
		}
	}
}

type running struct {
	args           []string
	stdout, stderr *stream
	interrupt      func()
	code           chan int
}

func (u *user) start(args ...string) running {
	ctx, cancel := context.WithTimeout(context.Background(), longWait)
	r := running{args, &stream{written: make(chan struct{}, 1)}, &stream{written: make(chan struct{}, 1)}, cancel, make(chan int, 1)}
	process := Process{
		Args: args, Getenv: func(key string) string { return u.env[key] },
		Stdin: strings.NewReader(u.stdin), Stdout: r.stdout, Stderr: r.stderr, Clock: cmp.Or(u.clock, clock.Clock(clock.WallClock)),
	}
	go func() {
		defer cancel()
		r.code <- Main(ctx, process)
	}()
	return r
}

func (r running) exits(c *gc.C, code int) (stdout, stderr string) {
	c.Assert(<-r.code, gc.Equals, code, gc.Commentf("%q\n%s", r.args, r.stderr))
	return r.stdout.String(), r.stderr.String()
}

// run returns the stdout of a command that must succeed.
func (u *user) run(c *gc.C, args ...string) string {
	stdout, _ := u.start(args...).exits(c, 0)
	return stdout
}

// tells checks that a command succeeds with the message on stderr, and nothing on stdout.
func (u *user) tells(c *gc.C, message string, args ...string) {
	stdout, stderr := u.start(args...).exits(c, 0)
	c.Check(stdout, gc.Equals, "")
	c.Check(stderr, jc.Contains, message)
}

func (u *user) fails(c *gc.C, code int, pattern string, args ...string) {
	stdout, stderr := u.start(args...).exits(c, code)
	c.Check(stdout, gc.Equals, "")
	c.Check(stderr, gc.Matches, "(?s)(.*\n|.*[:?] )?ERROR "+pattern+"\n", gc.Commentf("%q", args))
}

// at returns the part of a JSON document that keys lead to, or nil.
func at(c *gc.C, document string, keys ...string) any {
	var value any
	c.Assert(json.Unmarshal([]byte(document), &value), jc.ErrorIsNil)
	for _, key := range keys {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

func writeFile(c *gc.C, dir, name, text string) string {
	path := filepath.Join(dir, name)
	c.Assert(os.WriteFile(path, []byte(text), 0o600), jc.ErrorIsNil)
	return path
}

// withController is a user who has bootstrapped the controller "test". Its API
// is real, but it has no workers, so tests take the steps that those would.
type withController struct {
	user
	server     *apiservertest.Server
	machineDir string
}

func (s *withController) SetUpTest(c *gc.C) {
	s.user.SetUpTest(c)
	s.server = apiservertest.Start(c)
	s.machineDir = filepath.Join(s.env["JUJU_DATA"], "local", "test-"+statetest.ControllerUUID[:8])
	c.Assert(os.MkdirAll(s.machineDir, 0o700), jc.ErrorIsNil)
	s.editFiles(c, func(files *clientstore.Files) error {
		files.SetCurrentController("test")
		return recordController(files, "test", bootstrap.Result{
			ControllerUUID: statetest.ControllerUUID, CACert: s.server.CACert, APIAddresses: []string{s.server.Addr},
			AdminPassword: statetest.AdminPassword, Cloud: cloud.Cloud{Name: "local", Type: "local", Endpoint: s.machineDir},
			ControllerModelUUID: statetest.ControllerModelUUID, HostedModelName: statetest.ModelName, HostedModelUUID: statetest.ModelUUID,
		})
	})
}

func (s *withController) TearDownTest(c *gc.C) { s.server.Close(c) }

func (s *withController) editFiles(c *gc.C, change func(*clientstore.Files) error) {
	c.Assert(clientstore.Store{Dir: s.env["JUJU_DATA"]}.Update(context.Background(), change), jc.ErrorIsNil)
}

func (s *withController) status(c *gc.C, keys ...string) any {
	return at(c, s.run(c, "status", "--format", "json"), keys...)
}

func webCharm() charmtest.Files {
	return charmtest.New("web", "requires: {db: {interface: sql}}").With("config.yaml", `options:
  port: {type: int, default: 80, description: The port.}
  release: {type: string, description: A version.}
  tls: {type: boolean, default: false, description: Whether to use TLS.}
`)
}

func dbCharm() charmtest.Files { return charmtest.New("db", "provides: {server: {interface: sql}}") }
