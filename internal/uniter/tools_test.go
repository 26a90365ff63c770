package uniter_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

type toolsSuite struct{ rig }

var _ = gc.Suite(&toolsSuite{})

// replay runs the commands of a transcript in one hook, and compares the rest.
// Standard error is marked with "! ", and an exit code other than 0 is in brackets.
func (s *toolsSuite) replay(c *gc.C, hook, name string, trigger func()) {
	want, err := os.ReadFile(filepath.Join("testdata", name))
	c.Assert(err, jc.ErrorIsNil)
	script := `{ `
	for line := range strings.Lines(string(want)) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			script += "cat <<'END'\n" + line + "END\n{ " + command + `} 2>"$dir/stderr"; code=$?` + "\n" +
				`sed 's/^/! /' "$dir/stderr"; [ $code = 0 ] || echo "[$code]"` + "\n"
		}
	}
	s.on(c, hook, script+`} >"$dir/partial"; rm "$script"; mv "$dir/partial" "$dir/`+name+`"`)
	trigger()
	await(c, name, func() bool { return s.exists(name) })
	c.Check(strings.Split(s.read(name), "\n$ "), jc.DeepEquals, strings.Split(string(want), "\n$ "))
}

func (s *toolsSuite) TestTranscripts(c *gc.C) {
	db := s.deploy(c, s.charm("db", "provides: {out: sql}"), 1)[0]
	web := s.deploy(c, s.charm("web", "requires: {in: sql}"), 2)
	_, err := s.Model.AddRelation(ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	s.on(c, "out-relation-created", `relation-set host=db0; relation-set --app name=shop`)
	db.start(c).expect(c, "install", "out-relation-created", "leader-elected", "config-changed", "start")

	s.replay(c, "web-0.in-relation-joined", "leader.txt", func() { web[0].start(c) })
	s.replay(c, "web-1.start", "follower.txt", func() { web[1].start(c) })
	c.Check(web[0].status(c).WorkloadVersion, gc.Equals, "-1.2")
}

func (s *toolsSuite) TestToolsBelongToTheirHook(c *gc.C) {
	release := s.hold(c, "install", `export -p >"$dir/env"`)
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	web.awaitBlocked(c)
	call := func(prefix string) string {
		out, _ := exec.Command("sh", "-c", `. "$0"; `+prefix+` is-leader; echo $?`, filepath.Join(s.dir, "env")).CombinedOutput()
		return string(out)
	}
	c.Check(call(""), gc.Equals, "True\n0\n")
	c.Check(call("JUJU_CONTEXT_ID=other"), gc.Equals, "ERROR JUJU_CONTEXT_ID does not name the running hook\n1\n")
	c.Check(call("JUJU_CONTEXT_ID="), gc.Matches, "ERROR cannot run is-leader outside a hook: .*\n1\n")
	release()
	web.expect(c, setup...)
	c.Check(call(""), gc.Equals, "ERROR cannot run is-leader: its hook has ended\n1\n")
}

func (s *toolsSuite) TestAnotherUserIsRefused(c *gc.C) {
	if os.Geteuid() != 0 {
		c.Skip("only root can run a tool as another user")
	}
	s.hold(c, "install", `env | grep ^JUJU_ >"$dir/env"`)
	s.deploy(c, s.charm("web"), 1)[0].start(c).awaitBlocked(c)
	cmd := exec.Command(jujuc)
	cmd.Args, cmd.Dir, cmd.Env = []string{"is-leader"}, "/", strings.Split(s.read("env"), "\n")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	if errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EACCES) {
		c.Skip("cannot start jujuc as another user: " + err.Error())
	}
	c.Check(err, gc.ErrorMatches, "exit status 1")
	c.Check(string(out), gc.Equals, "ERROR permission denied: hook tools must run as the agent's user (uid 0)\n")
}
