package lxd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
)

func (s *storageSuite) TestAdoptRetagsOnlyWhatIsTheModels(c *gc.C) {
	var mu sync.Mutex
	var patched []string
	socket := s.serve(c, func(w http.ResponseWriter, r *http.Request) {
		tags := fmt.Sprintf(`{%q: %q, %q: %q, %q: "1"}`, controllerKey, controllerUUID, modelKey, modelUUID, machineKey)
		switch r.URL.Path {
		case "/1.0/instances":
			fmt.Fprintf(w, `{"metadata": [{"name": "other"}, {"name": "a-copy", "config": %s}, {"name": "juju-abcdef-1", "config": %[1]s}]}`, tags)
		case "/1.0/storage-pools":
			fmt.Fprint(w, `{"metadata": [{"name": "fast"}]}`)
		case "/1.0/storage-pools/fast/volumes/custom":
			fmt.Fprintf(w, `{"metadata": [{"name": "other"}, {"name": "data", "config": %s}, {"name": "data/snap0", "config": %[1]s}]}`, tags)
		default:
			var change struct{ Config map[string]string }
			c.Check(json.NewDecoder(r.Body).Decode(&change), jc.ErrorIsNil)
			c.Check(change.Config, jc.DeepEquals, map[string]string{controllerKey: "the-target"})
			mu.Lock()
			defer mu.Unlock()
			patched = append(patched, r.Method+" "+r.URL.Path)
			fmt.Fprint(w, `{}`)
		}
	})
	from, to := provider.Spec{ControllerUUID: controllerUUID, ModelUUID: modelUUID}, provider.Spec{ControllerUUID: "the-target", ModelUUID: modelUUID}
	c.Assert(Provider{Socket: socket}.Adopt(context.Background(), from, to), jc.ErrorIsNil)

	// A machine's own containers follow its agent.
	tagged := lxdclient.Instance{Name: "juju-abcdef-1", Config: map[string]string{controllerKey: controllerUUID, modelKey: modelUUID, machineKey: "1"}}
	c.Check(NewEnviron(nil, to).(*environ).owns(tagged), jc.IsFalse)
	c.Check(NewHostEnviron(nil, to).(*environ).owns(tagged), jc.IsTrue)

	mu.Lock()
	defer mu.Unlock()
	c.Check(patched, jc.DeepEquals, []string{"PATCH " + instancePath, "PATCH /1.0/storage-pools/fast/volumes/custom/data"})
}
