//go:build system

package system

import (
	"os"
	"path/filepath"
	"regexp"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// profiledCharm is active only if its install hook finds the device that its profile asks for.
func profiledCharm(c *gc.C, name, metadata string) string {
	dir := c.MkDir()
	for file, content := range map[string]string{
		"metadata.yaml":    "name: " + name + "\nsummary: A charm\ndescription: A charm for tests.\n" + metadata,
		"lxd-profile.yaml": "config: {user." + name + ": wanted}\ndevices: {" + name + ": {type: unix-char, source: /dev/null, path: /dev/" + name + "}}",
		"dispatch":         "#!/bin/sh\n[ $JUJU_HOOK_NAME = install ] || exit 0\nif [ -c /dev/" + name + " ]; then status-set active; fi\n",
	} {
		c.Assert(os.WriteFile(filepath.Join(dir, file), []byte(content), 0o755), jc.ErrorIsNil)
	}
	return dir
}

func (s *lxdModelSuite) TestProfilesComeAndGo(c *gc.C) {
	s.Run(c, "deploy", profiledCharm(c, "first", ""))
	s.Run(c, "deploy", profiledCharm(c, "second", "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}"))
	s.Run(c, "integrate", "first", "second")
	name := s.AwaitActive(c, "first/0").Machines["0"].InstanceID
	s.Await(c, "the subordinate to find its device", func() bool {
		return regexp.MustCompile(`second/0\* +active`).MatchString(s.Run(c, "status"))
	})
	c.Check(lxc(c, "config", "get", name, "user.second"), gc.Equals, "wanted")

	s.Run(c, "remove-application", "second", "--no-prompt")
	s.Await(c, "its profile to go", func() bool { return lxc(c, "config", "device", "list", name) == "first" })
	c.Check(lxc(c, "config", "get", name, "user.second"), gc.Equals, "")
	c.Check(lxc(c, "config", "get", name, "user.first"), gc.Equals, "wanted")
}
