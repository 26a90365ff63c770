package lxd

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
)

// storageSuite has a daemon whose answers depend on more than the path.
type storageSuite struct{ server *http.Server }

var _ = gc.Suite(&storageSuite{})

func (s *storageSuite) serve(c *gc.C, handler http.HandlerFunc) (socket string) {
	socket = filepath.Join(c.MkDir(), "s")
	listener, err := net.Listen("unix", socket)
	c.Assert(err, jc.ErrorIsNil)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	s.server = server
	return socket
}

func (s *storageSuite) TearDownTest(c *gc.C) { c.Check(s.server.Close(), jc.ErrorIsNil) }

func (s *storageSuite) TestFindStorage(c *gc.C) {
	dirs := map[string]string{
		"/var/lib/juju/storage":        `["data", "volume"]`,
		"/var/lib/juju/storage/data":   `["0", "0.owner"]`,
		"/var/lib/juju/storage/volume": `["1"]`,
		"/var/lib/lxd/containers":      `["inner"]`,
	}
	socket := s.serve(c, func(w http.ResponseWriter, r *http.Request) {
		switch entries := dirs[r.FormValue("path")]; {
		case r.URL.Path == "/1.0/instances":
			fmt.Fprintf(w, `{"metadata": [{"name": "other"}, {"name": "juju-abcdef-1", "config": {%q: %q, %q: %q, %q: "1"}}]}`,
				controllerKey, controllerUUID, modelKey, modelUUID, machineKey)
		case r.URL.Path != instancePath+"/files":
			w.WriteHeader(http.StatusForbidden)
		case entries == "":
			w.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprintf(w, `{"metadata": %s}`, entries)
		}
	})
	found, err := Provider{}.FindStorage(context.Background(), cloud.Cloud{Endpoint: socket}, controllerUUID)
	c.Check(err, jc.ErrorIsNil)
	c.Check(found, jc.DeepEquals, []string{"data/0 on juju-abcdef-1", "any in container inner on juju-abcdef-1"})
}

func (s *storageSuite) TestAnEditKeepsAVolumeThatWasAttachedMeanwhile(c *gc.C) {
	var mu sync.Mutex
	instance := struct {
		Devices lxdclient.Devices `json:"devices"`
	}{lxdclient.Devices{"old": {"type": "disk"}}}
	socket := s.serve(c, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		etag := strconv.Quote(strconv.Itoa(len(instance.Devices)))
		switch match := r.Header.Get("If-Match"); {
		case r.Method == http.MethodGet:
			w.Header().Set("ETag", etag)
			c.Check(json.NewEncoder(w).Encode(map[string]any{"metadata": instance}), jc.ErrorIsNil)
			instance.Devices["new"] = map[string]string{"type": "disk"}
		case match != "" && match != etag:
			w.WriteHeader(http.StatusPreconditionFailed)
		default:
			instance.Devices = nil
			c.Check(json.NewDecoder(r.Body).Decode(&instance), jc.ErrorIsNil)
			fmt.Fprint(w, `{"type": "sync"}`)
		}
	})
	c.Assert(lxdclient.New(socket).RemoveDevice(context.Background(), "x", "old"), jc.ErrorIsNil)
	mu.Lock()
	defer mu.Unlock()
	c.Check(instance.Devices, jc.DeepEquals, lxdclient.Devices{"new": {"type": "disk"}})
}
