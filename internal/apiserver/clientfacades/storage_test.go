package clientfacades_test

import (
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type storageSuite struct{ facadeSuite }

var _ = gc.Suite(&storageSuite{})

func (s *storageSuite) SetUpTest(c *gc.C) { s.start(c, statetest.ModelUUID) }

func (s *storageSuite) TestJujusShapes(c *gc.C) {
	const all = `{"filters":[{}]}`
	s.expect(c, "Storage.ListStorageDetails", all, `{"results":[{"result":[]}]}`)
	s.Deploy(c, charmtest.New("db", "storage: {logs: {type: filesystem, multiple: {range: 0+}}}"), 1)
	s.expect(c, "Storage.CreatePool", `{"pools":[{"name":"bulk","provider":"rootfs","attrs":null}]}`, done)
	s.expect(c, "Storage.ListPools", `{"filters":[{"names":["bulk"]}]}`, `{"results":[{"storage-pools":[{"name":"bulk","provider":"rootfs","attrs":{}}]}]}`)
	s.refused(c, "Storage.UpdatePool", `{"pools":[{"name":"bulk","attrs":{"iops":3}}]}`, `not valid: .*no setting "iops".*`)
	s.expect(c, "Storage.AddToUnit", `{"storages":[{"unit":"unit-db-0","name":"logs","storage":{"pool":"bulk","size":null,"count":1}}]}`,
		`{"results":[{"result":{"storage-tags":["storage-logs-0"]}}]}`)

	s.expect(c, "Storage.StorageDetails", `{"entities":[{"tag":"storage-logs-0"}]}`,
		`{"unit-db-0":{"storage-tag":"storage-logs-0","unit-tag":"unit-db-0","machine-tag":"machine-0","life":"alive"}}`, "results", "0", "result", "attachments")
	s.expect(c, "Storage.ListFilesystems", `{"filters":[{"machines":["machine-0"]}]}`, `{"filesystem-id":"","pool":"bulk","size":1024}`, "results", "0", "result", "0", "info")
	s.expect(c, "Storage.ListVolumes", all, `{"results":[{"result":[]}]}`)
	s.refused(c, "Storage.StorageDetails", `{"entities":[{"tag":"storage-logs-9"}]}`, "not found: .*")
	s.refused(c, "Storage.Remove", `{"storage":[{"tag":"storage-logs-0","destroy-storage":true}]}`, "storage is attached: .*")
	s.refused(c, "Storage.DetachStorage", `{"ids":{"ids":[{"storage-tag":"storage-logs-0","unit-tag":"unit-db-1"}]}}`, "not valid: .*attached to db/0, not db/1")
}
