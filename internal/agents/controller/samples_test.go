package controller

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/formattest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/storedir"
	"github.com/grigri-dev/grigri/names"
)

// checkSample looks for what was put in the controller of which release holds the samples.
func (s *suite) checkSample(c *gc.C, st *state.State, release string) {
	unit, err := agent.Read(filepath.Join(release, "agents/unit-web-0/agent.conf"))
	c.Assert(err, jc.ErrorIsNil)
	uuid := unit.Model.Id()
	_, err = st.Authenticate(s.ctx, uuid, unit.Tag, unit.APIPassword, "")
	c.Check(err, jc.ErrorIsNil)
	_, err = st.Authenticate(s.ctx, uuid, names.NewUserTag("writer"), "sample-password", "")
	c.Check(err, jc.ErrorIsNil)
	secret, err := st.Model(uuid).ReadSecret(s.ctx, "web/0", agentapi.ReadSecretArgs{Label: "key"})
	c.Check(err, jc.ErrorIsNil)
	c.Check(string(secret.Content["password"]), gc.Equals, "sample")

	statetest.Read(c, st.Model(uuid), func(v state.ModelView) bool {
		c.Check(v.Agents(), gc.HasLen, 8)
		c.Check(v.AllStorage(), gc.HasLen, 3)
		c.Check(v.UnitResources("web/0"), gc.HasLen, 1)
		c.Check(v.LeaderSettings("db").Values["motto"], gc.Equals, "hello")
		kept, err := v.CharmState("web/0")
		c.Check(err, jc.ErrorIsNil)
		c.Check(kept, jc.DeepEquals, agentapi.CharmState{"colour": "blue"})
		relation, err := v.FindRelation("web:backend", "db:db")
		c.Check(err, jc.ErrorIsNil)
		databag, err := v.Databag("web/0", relation.ID, "db/0")
		c.Check(err, jc.ErrorIsNil)
		c.Check(databag.Values["greeting"], gc.Equals, "hello")
		task, err := v.Task(2)
		c.Check(err, jc.ErrorIsNil)
		c.Check(string(v.TaskOutput(task).Values), gc.Equals, `{"message":"hello sample"}`)
		return true
	})
}

func (s *suite) TestEveryReleasesStoreOpens(c *gc.C) {
	for _, path := range formattest.Copies(c, "store.tar.gz") {
		s.SetUpTest(c)
		s.env.StoreFormat = store.FirstFormat + len(state.Migrations())
		dir := storedir.Under(s.conf.Paths.DataDir)
		c.Assert(os.MkdirAll(dir, 0o700), jc.ErrorIsNil)
		c.Assert(exec.Command("tar", "-C", dir, "-xzf", path).Run(), jc.ErrorIsNil)
		opened, err := openStore(s.ctx, s.env, s.conf, store.Config{})
		c.Assert(err, jc.ErrorIsNil)
		defer opened.Close()
		c.Assert(opened.CatchUp(s.ctx, state.Migrations()), jc.ErrorIsNil)
		s.checkSample(c, state.New(opened, s.env.Clock), filepath.Dir(path))
	}
}

func (s *suite) TestEveryReleasesBackupRestoresUnderALaterOne(c *gc.C) {
	migrations := append(slices.Clone(state.Migrations()), store.Migration{Description: "leave a mark", Run: func(tx *store.Tx) error {
		tx.Put("mark", len(store.Keys(tx, "users/")))
		return nil
	}})
	for _, path := range formattest.Copies(c, "backup.tar.gz") {
		s.SetUpTest(c)
		s.env.StoreFormat = store.FirstFormat + len(migrations)
		archive, err := os.Open(path)
		c.Assert(err, jc.ErrorIsNil)
		defer archive.Close()
		header, err := backup.Verify(archive)
		c.Assert(err, jc.ErrorIsNil)
		_, err = header.Settings()
		c.Check(err, jc.ErrorIsNil)

		restore, err := json.Marshal(bootstrapparams.Restore{Archive: path, StoreFormat: header.StoreFormat, User: header.CreatedBy})
		c.Assert(err, jc.ErrorIsNil)
		file := filepath.Join(s.conf.Paths.DataDir, bootstrapparams.RestoreFile)
		c.Assert(os.MkdirAll(filepath.Dir(file), 0o700), jc.ErrorIsNil)
		c.Assert(os.WriteFile(file, restore, 0o600), jc.ErrorIsNil)
		c.Assert(s.bootstrap(c, migrations...), jc.ErrorIsNil)

		opened, err := openStore(s.ctx, s.env, s.conf, store.Config{})
		c.Assert(err, jc.ErrorIsNil)
		defer opened.Close()
		c.Check(opened.View(s.ctx, func(r store.Reader) error {
			users, _ := store.Get[int](r, "mark")
			c.Check([]int{store.Format(r), users}, jc.DeepEquals, []int{s.env.StoreFormat, 3})
			return nil
		}), jc.ErrorIsNil)
		st := state.New(opened, s.env.Clock)
		s.checkSample(c, st, filepath.Dir(path))
		blobs, err := blobstore.Open(blobDir(s.conf.Paths.DataDir))
		c.Assert(err, jc.ErrorIsNil)
		wanted := statetest.Read(c, st.Model(header.ModelUUID), state.ModelView.BlobsInUse)
		c.Check(wanted, gc.HasLen, 3)
		c.Check(blobs.Missing(wanted), gc.HasLen, 0)
	}
}
