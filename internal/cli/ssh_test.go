package cli

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	"golang.org/x/crypto/ssh"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/internal/sshkeys/sshkeystest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

const keyOne, keyTwo = sshkeystest.One, sshkeystest.Two

type hostSuite struct{ withController }

var _ = gc.Suite(&hostSuite{})

func (s *hostSuite) TestKeysAreAddedListedAndRemoved(c *gc.C) {
	const heading = "Keys used in model: admin/" + statetest.ModelName + "\n"
	s.tells(c, "No keys to display.", "ssh-keys")
	s.run(c, "add-ssh-key", keyOne+" me@laptop")
	c.Check(s.run(c, "ssh-keys"), gc.Equals, heading+sshkeystest.OneMD5+" (me@laptop)\n")

	// PowerShell saves UTF-16.
	utf16 := "\xff\xfe" + strings.Join(strings.Split(keyOne+" again\r\n"+keyTwo+"\r\n", ""), "\x00") + "\x00"
	s.tells(c, "WARNING cannot add key "+sshkeystest.OneMD5+" (again): the model already has it", "add-ssh-key", writeFile(c, c.MkDir(), "keys", utf16))
	c.Check(s.run(c, "ssh-keys", "--full"), gc.Equals, heading+keyOne+" me@laptop\n"+keyTwo+"\n")

	s.tells(c, `WARNING cannot remove key "nobody": the model has no such key`, "remove-ssh-key", "nobody", sshkeystest.OneMD5, keyTwo)
	s.tells(c, "No keys to display.", "ssh-keys")
}

func (s *hostSuite) TestBadKeysChangeNothingAndAreNotRepeated(c *gc.C) {
	private := filepath.Join(s.env["JUJU_DATA"], "ssh", "juju_id_rsa")
	text, err := os.ReadFile(private)
	c.Assert(err, jc.ErrorIsNil)
	s.fails(c, 1, "cannot add the keys in argument 2: this is not an SSH public key\n.*", "add-ssh-key", keyOne, "ssh-rsa")
	s.fails(c, 1, "cannot add the keys in .*juju_id_rsa: line 1 is part of a private key\n.*", "add-ssh-key", private)
	s.fails(c, 2, "cannot add the key: line 1 is part of a private key\n[^\n]*\nSee [^\n]*", "add-ssh-key", string(text))
	s.fails(c, 1, "cannot read the keys: open missing.pub: no such file or directory", "add-ssh-key", "missing.pub")
	s.fails(c, 1, `.*cannot set "authorized-keys": line 2 is not an SSH public key.*`, "model-config", "authorized-keys="+keyOne+"\nrubbish")
	s.tells(c, "No keys to display.", "ssh-keys")
}

func (s *hostSuite) TestNewModelAcceptsTheClientsKey(c *gc.C) {
	dir := filepath.Join(s.env["JUJU_DATA"], "ssh")
	c.Assert(os.RemoveAll(dir), jc.ErrorIsNil)
	s.run(c, "add-model", "second", "--config", "authorized-keys="+keyOne)
	own, err := os.ReadFile(filepath.Join(dir, "juju_id_rsa.pub"))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(s.run(c, "model-config", "authorized-keys"), gc.Equals, keyOne+"\n"+string(own))
	c.Check(s.run(c, "ssh-keys", "--full"), gc.Equals, "Keys used in model: admin/second\n"+keyOne+"\n")
	s.fails(c, 1, `cannot remove key "juju-client-key": .*`, "remove-ssh-key", "juju-client-key")
}

func (s *hostSuite) TestImport(c *gc.C) {
	pages := map[string]string{"/gh/one.keys": keyOne + "\n", "/lp/~two/+sshkeys": keyTwo + " theirs\r\n\r\n", "/gh/none.keys": "", "/gh/page.keys": "<html>"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, ok := pages[r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, page)
	}))
	defer server.Close()
	s.env["GRIGRI_GITHUB_URL"], s.env["GRIGRI_LAUNCHPAD_URL"] = server.URL+"/gh", server.URL+"/lp/"

	s.fails(c, 1, "cannot import the keys of gh:absent: .* answers 404 Not Found\n.*", "import-ssh-key", "gh:one", "gh:absent")
	s.fails(c, 1, "cannot import the keys of gh:none: .* lists none", "import-ssh-key", "gh:none")
	s.fails(c, 1, "cannot import the keys of gh:page: .* is not an SSH public key\n.*", "import-ssh-key", "gh:page")
	s.fails(c, 2, `"gh:../x" is not an identity: .*`, "import-ssh-key", "gh:../x")
	s.tells(c, "No keys to display.", "ssh-keys")
	s.run(c, "import-ssh-key", "gh:one", "lp:two")
	c.Check(s.run(c, "ssh-keys", "--full"), jc.HasSuffix, "\n"+keyOne+" gh:one\n"+keyTwo+" lp:two\n")
}

func (s *hostSuite) TestDisks(c *gc.C) {
	id := statetest.AddMachine(c, s.server.Model)
	s.tells(c, "No disks to display.", "disks")
	devices := []agentapi.BlockDevice{{Name: "sda1", Type: "part", Size: 20 << 30, Filesystem: "ext4", MountPoint: "/"}}
	c.Assert(s.server.Model.SetBlockDevices(context.Background(), id, devices), jc.ErrorIsNil)
	c.Check(s.run(c, "disks", id), gc.Equals, "Machine  Device  Type    Size  Filesystem  Mount point\n0        sda1    part  20 GiB  ext4        /\n")
	s.fails(c, 1, "machine 7 not found", "disks", "7")
}

func (s *hostSuite) TestSSHSaysWhatToDoInstead(c *gc.C) {
	s.fails(c, 1, `cannot reach 0 over SSH: on the local cloud .*"grigri exec".*`+statetest.ModelUUID+"/machine-ID.", "ssh", "0", "ls", "-l")
	s.fails(c, 1, `cannot reach web/0 over SSH: on the local cloud .*`, "scp", "file", "web/0:")
	s.fails(c, 2, `"elsewhere" is not a machine or a unit: .*`, "ssh", "elsewhere")
	s.fails(c, 2, `"elsewhere" is not a machine or a unit: .*`, "scp", "0:file", "elsewhere:")
	s.fails(c, 2, `every path is local: .*`, "scp", "./0:file", "here")
	s.fails(c, 2, `scp's option -P needs a value.*`, "scp", "--", "a", "0:", "-P")
}

// fakeOpenSSH makes the controller one of real machines, and puts on PATH an ssh and a scp
// that print the known hosts and their last arguments, and exit with 7.
func (s *hostSuite) fakeOpenSSH(c *gc.C) (restore func()) {
	s.editFiles(c, func(files *clientstore.Files) error {
		controller, err := files.Controller("test")
		c.Assert(err, jc.ErrorIsNil)
		controller.Name, controller.Cloud.Type = "real", "manual"
		files.SetCurrentController("real")
		return files.AddController(controller)
	})
	s.env["JUJU_MODEL"] = "real:" + statetest.ModelName
	dir, path := c.MkDir(), os.Getenv("PATH")
	for _, name := range []string{"ssh", "scp"} {
		c.Assert(os.Chmod(writeFile(c, dir, name, `#!/bin/sh
while [ "$1" = -o ]; do
	case $2 in UserKnown*) eval "cat ${2#*=}" ;; Strict*) echo "$2" ;; esac
	shift 2
done
echo "$@"
exit 7
`), 0o700), jc.ErrorIsNil)
	}
	c.Assert(os.Setenv("PATH", dir+":"+path), jc.ErrorIsNil)
	return func() { c.Check(os.Setenv("PATH", path), jc.ErrorIsNil) }
}

func (s *hostSuite) TestSSHWaitsForTheHostKeysAndTrustsOnlyThose(c *gc.C) {
	defer s.fakeOpenSSH(c)()
	s.server.Deploy(c, webCharm(), 1)
	address := statetest.Instance("0").Addresses[0].Value
	prints := func(r running, want string) {
		stdout, _ := r.exits(c, 7)
		c.Check(stdout, gc.Equals, strings.ReplaceAll(want, "ADDRESS", address)+"\n")
	}
	prints(s.start("ssh", "--no-host-key-checks", "--pty=false", "root@0"), "StrictHostKeyChecking=no\n-T root@ADDRESS")

	waiting := s.start("ssh", "web/0", "-v", "ls", "--all")
	waiting.stderr.await(c, "machine 0 has not reported its host keys")
	c.Assert(s.server.Model.SetHostKeys(context.Background(), "0", []string{"restrict " + keyOne + " root@host"}), jc.ErrorIsNil)
	const checked = "ADDRESS " + keyOne + "\nStrictHostKeyChecking=yes\n"
	prints(waiting, checked+"ubuntu@ADDRESS -v ls --all")
	prints(s.start("scp", "--", "-rP", "2222", "dir/a:b", "web/0:/tmp/x:y", "-C"), checked+"-rP 2222 -C -- dir/a:b ubuntu@ADDRESS:/tmp/x:y")
	s.fails(c, 1, `cannot reach web/9 over SSH: unit "web/9" not found`, "ssh", "web/9")
	s.fails(c, 1, `cannot reach db/leader over SSH: application "db" not found`, "ssh", "db/leader")
}

type probeSuite struct{}

var _ = gc.Suite(probeSuite{})

// serveHostKey shows a new host key to each client of the listener.
func serveHostKey(c *gc.C, listener net.Listener) sshkeys.Key {
	_, private, err := ed25519.GenerateKey(nil)
	c.Assert(err, jc.ErrorIsNil)
	signer, err := ssh.NewSignerFromKey(private)
	c.Assert(err, jc.ErrorIsNil)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _, _, _ = ssh.NewServerConn(conn, config)
			conn.Close()
		}
	}()
	return sshkeys.Key{Public: signer.PublicKey()}
}

func (probeSuite) TestAddressWithTheRightHostKeyIsChosen(c *gc.C) {
	stranger, err := net.Listen("tcp", "127.0.0.2:0")
	c.Assert(err, jc.ErrorIsNil)
	defer stranger.Close()
	_, port, _ := net.SplitHostPort(stranger.Addr().String())
	machine, err := net.Listen("tcp", "127.0.0.3:"+port)
	c.Assert(err, jc.ErrorIsNil)
	defer machine.Close()
	serveHostKey(c, stranger)
	host := sshHost{addresses: []string{"127.0.0.2", "127.0.0.3"}, keys: []sshkeys.Key{serveHostKey(c, machine)}}
	c.Check(host.bestAddress(context.Background(), port, longWait), gc.Equals, "127.0.0.3")
	machine.Close()
	c.Check(host.bestAddress(context.Background(), port, longWait), gc.Equals, "127.0.0.2")
}
