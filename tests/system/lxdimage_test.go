//go:build system

package system

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// serveImage publishes the testbed's image on its bridge, where the controller can reach it, as Ubuntu's server would publish 24.04.
func serveImage(c *gc.C) *httptest.Server {
	dir := c.MkDir()
	lxc(c, "image", "export", "--quiet", image, filepath.Join(dir, "whole"))
	split := exec.Command("sh", "-ec", `
		tar -xf whole.tar metadata.yaml templates; tar -cJf meta.tar.xz metadata.yaml templates
		tar --delete -f whole.tar metadata.yaml templates; mkdir tree; tar -xpf whole.tar -C tree
		echo 'ID=ubuntu\nVERSION_ID="24.04"' >tree/rootfs/usr/lib/os-release
		tar -cf root.tar.xz -C tree/rootfs .; rm -r tree whole.tar`)
	split.Dir = dir
	out, err := split.CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", out))
	meta, err := os.ReadFile(filepath.Join(dir, "meta.tar.xz"))
	c.Assert(err, jc.ErrorIsNil)
	root, err := os.ReadFile(filepath.Join(dir, "root.tar.xz"))
	c.Assert(err, jc.ErrorIsNil)

	documents := map[string]string{
		"/streams/v1/index.json": `{"format": "index:1.0", "index": {"images":
			{"datatype": "image-downloads", "path": "streams/v1/images.json", "products": ["server"]}}}`,
		"/streams/v1/images.json": fmt.Sprintf(`{"format": "products:1.0", "datatype": "image-downloads", "products": {"server": {
			"aliases": "24.04,noble", "arch": %q, "os": "ubuntu", "release": "noble", "version": "24.04",
			"versions": {"20260101": {"items": {
				"lxd.tar.xz": {"ftype": "lxd.tar.xz", "path": "meta.tar.xz", "sha256": "%x", "size": %d, "combined_rootxz_sha256": "%x"},
				"root.tar.xz": {"ftype": "root.tar.xz", "path": "root.tar.xz", "sha256": "%x", "size": %d}}}}}}}`,
			runtime.GOARCH, sha256.Sum256(meta), len(meta), sha256.Sum256(append(meta, root...)), sha256.Sum256(root), len(root)),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if document, ok := documents[r.URL.Path]; ok {
			fmt.Fprint(w, document)
		} else {
			http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
		}
	}))
	c.Assert(server.Listener.Close(), jc.ErrorIsNil)
	server.Listener, err = net.Listen("tcp", gateway+":0")
	c.Assert(err, jc.ErrorIsNil)
	server.Start()
	return server
}

func (s *lxdModelSuite) TestImageIsDownloaded(c *gc.C) {
	server := serveImage(c)
	defer server.Close()
	// In one step, so that the default server is never in force.
	s.Run(c, "model-config", "image-metadata-url="+server.URL, "lxd-image=")
	s.Run(c, "add-machine")
	s.Run(c, "add-machine", "--base", "ubuntu@22.04")

	name := s.awaitMachine(c, "0").InstanceID
	c.Check(lxc(c, "config", "get", name, "image.release"), gc.Equals, "noble")
	fingerprint := lxc(c, "config", "get", name, "volatile.base_image")
	lxc(c, "image", "delete", fingerprint)

	c.Log("The controller lists it, and its id chooses it whatever the base.")
	s.Await(c, "the image to be listed", func() bool { return strings.Contains(s.Try("images").Stdout, "20260101  "+fingerprint[:12]) })
	s.Run(c, "add-machine", "--base", "ubuntu@22.04", "--constraints", "image-id="+fingerprint[:12])
	c.Check(lxc(c, "config", "get", s.awaitMachine(c, "2").InstanceID, "volatile.base_image"), gc.Equals, fingerprint)
	lxc(c, "image", "delete", fingerprint)
	s.Await(c, "the missing image to be explained", func() bool {
		return strings.Contains(s.Try("status", "--format", "json").Stdout, "LXD needs the image 22.04/"+runtime.GOARCH+" at "+server.URL)
	})
}
