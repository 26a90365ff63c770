package state

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/controllerconfig"
	"github.com/grigri-dev/grigri/internal/formattest"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/store/storetest"
)

type samplesSuite struct{}

var _ = gc.Suite(samplesSuite{})

// rewrite reads a record as a T, and writes it again.
func rewrite[T any](stored []byte) ([]byte, error) {
	var value T
	if err := json.Unmarshal(stored, &value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// recordTypes has the type of each record in the samples, by its space and its key within its model.
var recordTypes = map[string]func([]byte) ([]byte, error){
	`record agent-binaries/.*`:    rewrite[tools.Tools],
	`record api-addresses`:        rewrite[[]string],
	`record cloud-credentials/.*`: rewrite[CloudCredential],
	`record clouds/.*`:            rewrite[NamedCloud],
	`record controller`:           rewrite[Controller],
	`record controller-config`:    rewrite[controllerconfig.Config],
	`record model-defaults/.*`:    rewrite[ModelDefaults],
	`record models/.*`:            rewrite[Model],
	`record tombstones/.*`:        rewrite[tombstone],
	`record user-hashes/.*`:       rewrite[string],
	`record user-invitations/.*`:  rewrite[invitation],
	`record user-logins/.*`:       rewrite[time.Time],
	`record users/.*`:             rewrite[User],

	`record application-status/.*`: rewrite[status.Info],
	`record applications/.*`:       rewrite[Application],
	`record boots/.*`:              rewrite[boot],
	`record charms/.*`:             rewrite[Charm],
	`record cleanups/.*`:           rewrite[Cleanup],
	`record config`:                rewrite[ConfigLayers],
	`record credentials/.*`:        rewrite[credentials],
	`record failing-workers/.*`:    rewrite[[]agentapi.FailingWorker],
	`record history/.*`:            rewrite[history],
	`record host/.*/block-devices`: rewrite[[]agentapi.BlockDevice],
	`record machine-status/.*`:     rewrite[MachineStatus],
	`record machines/.*`:           rewrite[Machine],
	`record members/.*`:            rewrite[member],
	`record meter-status/.*`:       rewrite[agentapi.MeterStatus],
	`record metrics/.*`:            rewrite[UnitMetrics],
	`record networks`:              rewrite[Networks],
	`record payloads/.*`:           rewrite[[]agentapi.Payload],
	`record ports/.*`:              rewrite[network.Ports],
	`record progress/.*`:           rewrite[progress],
	`record relations/.*`:          rewrite[Relation],
	`record secret-links/.*`:       rewrite[secretLink],
	`record secret-revisions/.*`:   rewrite[SecretRevision],
	`record secret-usage`:          rewrite[int],
	`record secrets/.*`:            rewrite[Secret],
	`record storage-pools/.*`:      rewrite[StoragePool],
	`record storage/.*`:            rewrite[Storage],
	`record unit-resources/.*`:     rewrite[map[string]Resource],
	`record unit-status/.*`:        rewrite[UnitStatus],
	`record units/.*`:              rewrite[Unit],
	`record unsent-metrics/.*`:     rewrite[struct{}],

	`record databags/.*/pack-\d+`:                                   rewrite[pack],
	`record (databags/\d+/[^/]+(/\d+)?|leader-settings/.*)`:         rewrite[settings],
	`record (container-support|subordinates)/.*`:                    rewrite[string],
	`record (hosted|machine-storage|unit-storage)/.*`:               rewrite[bool],
	`record (charm-state-pages|counters|related|secret-parties)/.*`: rewrite[int64],

	`bulk charm-state/.*`:       rewrite[agentapi.CharmState],
	`bulk history/.*`:           rewrite[PastStatus],
	`bulk operations/.*`:        rewrite[Operation],
	`bulk secret-revisions/.*`:  rewrite[secrets.Content],
	`bulk tasks/\d+`:            rewrite[Task],
	`bulk tasks/\d+/log/.*`:     rewrite[TaskMessage],
	`bulk tasks/\d+/output`:     rewrite[agentapi.TaskOutput],
	`bulk tasks/\d+/parameters`: rewrite[json.RawMessage],
	`bulk unsent-metrics/.*`:    rewrite[[]agentapi.UnsentBatch],
}

// openSample returns a store of this release's format, with the records of a backup.
func openSample(c *gc.C, path string) *store.Store {
	ctx := context.Background()
	archive, err := os.Open(path)
	c.Assert(err, jc.ErrorIsNil)
	defer archive.Close()
	var items []store.Item
	header, err := backup.Read(archive, backup.Sink{
		Blob: func(io.Reader, int64) error { return nil },
		Items: func(lines io.Reader) error {
			read, err := store.ReadItems(lines)
			items = append(items, read...)
			return err
		},
	})
	c.Assert(err, jc.ErrorIsNil)
	config := storetest.Config(c)
	config.CreateFormat, config.Format = header.StoreFormat, store.FirstFormat+len(Migrations())
	opened, err := store.Open(ctx, config)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(opened.Load(ctx, items), jc.ErrorIsNil)
	c.Check(opened.CatchUp(ctx, Migrations()), jc.ErrorIsNil)
	return opened
}

// A field that is renamed, retyped or dropped without a migration fails here.
func (samplesSuite) TestEveryRecordOfEveryReleaseIsReadWhole(c *gc.C) {
	root := regexp.MustCompile(`^model/[^/]+/`)
	check := func(item store.Item) error {
		if item.Space == store.LeaseItem {
			return nil
		}
		name := item.Space + " " + root.ReplaceAllString(item.Key, "")
		for pattern, rewrite := range recordTypes {
			if regexp.MustCompile("^(" + pattern + ")$").MatchString(name) {
				rewritten, err := rewrite(item.Value)
				c.Check(err, jc.ErrorIsNil, gc.Commentf("%s", name))
				formattest.CheckKept(c, name, item.Value, rewritten)
				return nil
			}
		}
		c.Errorf("add the type of %q to recordTypes", name)
		return nil
	}
	for _, path := range formattest.Copies(c, "backup.tar.gz") {
		opened := openSample(c, path)
		c.Check(New(opened, clock.WallClock).View(context.Background(), func(v View) error {
			for _, model := range v.Models() {
				c.Check(ModelView{View: v, keys: modelKeys{model.UUID}}.Inconsistencies(), gc.HasLen, 0)
			}
			return store.Dump(v.r, check)
		}), jc.ErrorIsNil)
		c.Check(opened.Close(), jc.ErrorIsNil)
	}
}
