package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	// admissionsPrefix holds the leave to send a model here, by the hash of its ticket.
	admissionsPrefix = "admissions/"
	// arrivalsPrefix holds the models that are on their way here.
	arrivalsPrefix = "arrivals/"
	// admissionLifetime outlasts the deadlines of all the phases before an activation.
	admissionLifetime = 2 * time.Hour
	maxAdmissions     = 1000
)

// admission is also the record of the decision: while it exists it says whether the
// model was taken, and once it has gone the model never will be.
type admission struct {
	ModelUUID string    `json:"model-uuid"`
	Expires   time.Time `json:"expires"`
	Taken     bool      `json:"taken,omitempty"`
	// Closed leaves the ticket good only for asking that.
	Closed bool `json:"closed,omitempty"`
}

type arrivalStage string

const (
	loading   arrivalStage = "loading"
	verified  arrivalStage = "verified"
	activated arrivalStage = "activated"
)

// arrival is an import. Until it is activated its records lie under a root that has no model, where nothing acts on them.
type arrival struct {
	// Admission is the key of the one that it came under.
	Admission string       `json:"admission"`
	Stage     arrivalStage `json:"stage"`
	// Round counts the times that the import has begun.
	Round int `json:"round"`
	// The rest is set on activation.
	Migration Migration `json:"migration,omitzero"`
	Origin    Origin    `json:"origin,omitzero"`
}

// Origin is the controller that a model's instances are to be taken over from.
type Origin struct {
	ControllerUUID string      `json:"controller-uuid"`
	Cloud          cloud.Cloud `json:"cloud"`
}

// Origin returns where a model in PhaseArrival came from.
func (v ModelView) Origin() Origin { return lookup[arrival](v.r, arrivalsPrefix+v.keys.uuid).Origin }

// Arrivals returns the UUIDs of the models that are on their way here.
func (v View) Arrivals() []string { return namesUnder(v.r, arrivalsPrefix) }

func admissionKey(ticket string) string {
	sum := sha256.Sum256([]byte(ticket))
	return admissionsPrefix + hex.EncodeToString(sum[:])
}

// Admit gives leave to send one model here.
func (st *State) Admit(ctx context.Context, modelUUID string) (result params.MigrationAdmission, _ error) {
	result.Ticket = rand.Text()
	err := st.update(ctx, func(t txn) error {
		t.expireAdmissions()
		open := slices.DeleteFunc(records[admission](t.r, admissionsPrefix), func(a admission) bool { return a.Taken })
		if len(open) >= maxAdmissions {
			return refuse(errors.QuotaLimitExceeded, "a controller may await at most %d", maxAdmissions)
		}
		controller, err := t.Controller()
		result.Target = params.MigrationTarget{
			ControllerTag: names.NewControllerTag(controller.UUID).String(), Alias: controller.Name, Addrs: t.APIAddresses(), CACert: controller.CACert,
		}
		t.tx.Put(admissionKey(result.Ticket), admission{ModelUUID: modelUUID, Expires: t.now.Add(admissionLifetime)})
		return err
	})
	return result, errors.Annotate(err, "cannot admit the model")
}

func (t txn) expireAdmissions() {
	for _, entry := range store.List[admission](t.r, admissionsPrefix) {
		if t.now.After(entry.Value.Expires) {
			t.withdraw(entry.Key, entry.Value.ModelUUID)
		}
	}
}

// withdraw deletes an admission, with whatever has come under it and is not activated.
func (t txn) withdraw(key, modelUUID string) {
	t.tx.Reclaims()
	t.tx.Delete(key)
	if arriving := lookup[arrival](t.r, arrivalsPrefix+modelUUID); arriving.Admission == key && arriving.Stage != activated {
		t.tx.Delete(arrivalsPrefix + modelUUID)
		if !store.Has(t.r, modelKey(modelUUID)) {
			schedulePurge(t.tx, modelUUID)
		}
	}
}

func purgeJobID(modelUUID string) string { return purgeModelJob + "/" + modelUUID }

func schedulePurge(tx *store.Tx, modelUUID string) {
	tx.Put(jobsPrefix+purgeJobID(modelUUID), job{Kind: purgeModelJob, ModelUUID: modelUUID})
}

// Import is what the holder of a ticket may do here.
type Import struct {
	st   *State
	key  string
	keys modelKeys
}

// Import returns the handle for a ticket, or errors.Unauthorized if no model ever was or will be taken under it.
func (st *State) Import(ctx context.Context, ticket string) (*Import, error) {
	return Read(ctx, st, func(v View) (*Import, error) {
		i := &Import{st: st, key: admissionKey(ticket)}
		admitted, err := i.admission(v)
		i.keys.uuid = admitted.ModelUUID
		return i, err
	})
}

// ModelUUID identifies the model that was admitted.
func (i *Import) ModelUUID() string { return i.keys.uuid }

func (i *Import) admission(v View) (admission, error) {
	admitted, ok := store.Get[admission](v.r, i.key)
	if !ok {
		return admitted, refuse(errors.Unauthorized, "the target no longer expects the model")
	}
	return admitted, nil
}

// at returns the import if it is this ticket's and at the given stage.
func (i *Import) at(v View, stage arrivalStage) (arrival, error) {
	arriving := lookup[arrival](v.r, arrivalsPrefix+i.keys.uuid)
	if arriving.Admission != i.key || arriving.Stage != stage ||
		store.Has(v.r, jobsPrefix+purgeJobID(i.keys.uuid)) || store.Has(v.r, modelKey(i.keys.uuid)) {
		return arriving, errors.New("the import has been interrupted")
	}
	return arriving, nil
}

// Check names all that keeps the model from coming here, and otherwise returns the cloud that it would be on.
func (i *Import) Check(ctx context.Context, manifest Manifest) (cloud.Cloud, error) {
	return Read(ctx, i.st, func(v View) (cloud.Cloud, error) {
		model, err := i.translate(v, manifest)
		return v.cloudOf(model), err
	})
}

// translate returns the model's record in this controller's terms.
func (i *Import) translate(v View, manifest Manifest) (Model, error) {
	model := manifest.Model
	if admitted, err := i.admission(v); err != nil {
		return model, err
	} else if admitted.Taken || model.UUID != i.keys.uuid || model.IsController || !names.IsValidModelName(model.Name) {
		return model, refuse(ErrObstructed, "the target did not admit this model")
	}
	var obstacles []string
	note := func(holds bool, format string, args ...any) {
		if holds {
			obstacles = append(obstacles, fmt.Sprintf(format, args...))
		}
	}
	note(lookup[Controller](v.r, controllerKey).Life != life.Alive, "the target is being destroyed")
	note(v.checkSettledVersion() != nil, "the target is being upgraded")
	older := v.ControllerVersion().Compare(manifest.ControllerVersion) < 0
	note(older, "the target runs %s, which is older than the source's %s: upgrade it first", v.ControllerVersion(), manifest.ControllerVersion)
	note(!older && store.Format(v.r) != manifest.StoreFormat, "the target's records have another format: upgrade the source to %s first", v.ControllerVersion())
	for _, other := range v.Models() {
		note(other.UUID == model.UUID, "the target already has this model")
		note(other.UUID != model.UUID && other.Owner == model.Owner && other.Name == model.Name,
			"the target already has a model called %s/%s", model.Owner, model.Name)
	}
	for _, user := range slices.Sorted(maps.Keys(model.Users)) {
		note(!store.Has(v.r, usersPrefix+user), "the target has no user %[1]s: add one with \"grigri add-user %[1]s\", or revoke their access to the model", user)
	}
	home, placed, found := v.cloudLike(manifest.Cloud)
	note(!found, "the target has no cloud of type %s", manifest.Cloud.Type)
	if model.Cloud = placed; found && model.Credential != "" {
		_, ownerAndName, _ := strings.Cut(model.Credential, "/")
		if model.Credential = home + "/" + ownerAndName; !names.IsValidCloudCredential(model.Credential) {
			return model, refuse(ErrObstructed, "%q cannot name a credential", model.Credential)
		}
		tag := names.NewCloudCredentialTag(model.Credential)
		held, exists := store.Get[CloudCredential](v.r, cloudCredentialKey(tag))
		note(exists && (held.Content.AuthType != manifest.Credential.AuthType || !maps.Equal(held.Content.Attributes, manifest.Credential.Attributes)),
			"the target has a different credential called %s", tag.Id())
		note(!store.Has(v.r, usersPrefix+tag.Owner().Id()), "the target has no user %s, who owns the model's credential", tag.Owner().Id())
	}
	return model, Obstructed(obstacles)
}

// cloudLike finds a cloud of the same type as another controller's, by preference one of the same name.
func (v View) cloudLike(foreign cloud.Cloud) (name string, placed *cloud.Cloud, found bool) {
	for _, candidate := range v.Clouds() {
		if candidate.Definition.Type != foreign.Type || found && candidate.Name != foreign.Name {
			continue
		}
		for _, region := range []string{"", foreign.Region} {
			if resolved, err := v.placeModel(candidate, region); err == nil {
				name, placed, found = candidate.Name, resolved, true
			}
		}
	}
	return name, placed, found
}

// Begin starts the import afresh. It ends any other of the same model, whose source has given that one up.
func (i *Import) Begin(ctx context.Context, manifest Manifest) error {
	err := i.st.update(ctx, func(t txn) error {
		if _, err := i.translate(t.View, manifest); err != nil {
			return err
		}
		earlier := lookup[arrival](t.r, arrivalsPrefix+i.keys.uuid)
		if earlier.Admission != "" && earlier.Admission != i.key {
			t.tx.Delete(earlier.Admission)
		}
		t.tx.Put(arrivalsPrefix+i.keys.uuid, arrival{Admission: i.key, Stage: loading, Round: earlier.Round + 1})
		schedulePurge(t.tx, i.keys.uuid)
		return nil
	})
	if err != nil {
		return err
	}
	return i.st.runJob(ctx, purgeJobID(i.keys.uuid))
}

// Load stores a batch from Export.
func (i *Import) Load(ctx context.Context, batch []Record) error {
	kinds := modelKinds()
	return i.st.update(ctx, func(t txn) error {
		for _, record := range batch {
			switch {
			case kinds[record.kind()] != carried && !strings.HasPrefix(record.Key, tombstoneKind+"/"):
				return refuse(ErrObstructed, "the target knows no records of the kind %.64q", record.kind())
			case record.Bulk:
				t.tx.PutBulk(i.keys.stored(record), json.RawMessage(record.Value))
			default:
				t.tx.Put(i.keys.stored(record), json.RawMessage(record.Value))
			}
		}
		_, err := i.at(t.View, loading)
		return err
	})
}

// Blobs returns the SHA-256 of each blob that the loaded records point to.
func (i *Import) Blobs(ctx context.Context) ([]string, error) {
	return Read(ctx, i.st, func(v View) ([]string, error) {
		_, err := i.at(v, loading)
		return ModelView{View: v, keys: i.keys}.blobs(), err
	})
}

// Verify ends the loading, if what has come is what the source has.
func (i *Import) Verify(ctx context.Context, sent params.ExportSummary) error {
	before, err := Read(ctx, i.st, func(v View) (arrival, error) { return i.at(v, loading) })
	if err != nil {
		return err
	}
	got, err := i.st.Model(i.keys.uuid).Summarize(ctx)
	if err != nil {
		return err
	}
	return i.st.update(ctx, func(t txn) error {
		arriving, err := i.at(t.View, loading)
		if err != nil || arriving.Round != before.Round || !maps.Equal(got.Kinds, sent.Kinds) {
			return errors.New("the target's copy differs from the source's records")
		}
		arriving.Stage = verified
		t.tx.Put(arrivalsPrefix+i.keys.uuid, arriving)
		return nil
	})
}

// Activate decides who owns the model. Either it is this controller's from now on, or the
// refusal says why it never will be under this ticket. A repeat gives the same outcome.
func (i *Import) Activate(ctx context.Context, manifest Manifest, self params.MigrationTarget) (refusal string, _ error) {
	err := i.st.update(ctx, func(t txn) error {
		refusal = ""
		admitted, err := i.admission(t.View)
		if err != nil || admitted.Taken {
			return err
		}
		model, unfit := i.translate(t.View, manifest)
		arriving, incomplete := i.at(t.View, verified)
		if err := cmp.Or(unfit, incomplete); err != nil {
			refusal = err.Error()
			t.withdraw(i.key, i.keys.uuid)
			return nil
		}
		// The source waits for an answer, which a full store must still give.
		t.tx.Reclaims()
		t.tx.Put(modelKey(model.UUID), model)
		if model.Credential != "" {
			t.tx.Put(cloudCredentialKey(names.NewCloudCredentialTag(model.Credential)), CloudCredential{ID: model.Credential, Content: manifest.Credential})
		}
		for _, application := range namesUnder(t.r, i.keys.applications()) {
			// One may remain from when the model was last here.
			t.tx.DropLease(i.keys.leadership(application))
		}
		t.tx.Delete(migrationsPrefix + model.UUID)
		arriving.Stage, arriving.Origin = activated, Origin{ControllerUUID: manifest.ControllerUUID, Cloud: manifest.Cloud}
		arriving.Migration = Migration{
			MigrationStatus: agentapi.MigrationStatus{Phase: params.PhaseArrival, Target: self}, Started: t.now, Since: t.now, Leaders: manifest.Leaders,
		}
		t.tx.Put(arrivalsPrefix+model.UUID, arriving)
		// A source that is away for long must still get the same answer.
		admitted.Taken, admitted.Expires = true, t.now.Add(tombstoneLifetime)
		t.tx.Put(i.key, admitted)
		return nil
	})
	if err == nil && refusal == "" {
		err = i.st.Model(i.keys.uuid).RestoreLeaders(ctx, manifest.Leaders)
	}
	return refusal, err
}

// AwaitSettled returns once the model's instances are this controller's.
func (i *Import) AwaitSettled(ctx context.Context) error {
	return i.st.Watch(ctx, func(v View) (bool, error) {
		m := v.Migration(i.keys.uuid)
		if m.Phase == params.PhaseArrival && m.Problem != "" {
			return false, errors.New(m.Problem)
		}
		return m.Phase != params.PhaseArrival, nil
	})
}

// CheckOpen fails once the ticket may no longer bring anything.
func (i *Import) CheckOpen(ctx context.Context) error {
	return i.st.View(ctx, func(v View) error {
		admitted, err := i.admission(v)
		if err == nil && (admitted.Closed || !admitted.Taken && lookup[arrival](v.r, arrivalsPrefix+i.keys.uuid).Admission != i.key) {
			return refuse(errors.Forbidden, "no import is under way")
		}
		return err
	})
}

// Close spends the ticket, and discards the import unless it was activated.
func (i *Import) Close(ctx context.Context) error {
	err := i.st.update(ctx, func(t txn) error {
		if admitted := lookup[admission](t.r, i.key); admitted.Taken {
			admitted.Closed = true
			t.tx.Put(i.key, admitted)
		} else {
			t.withdraw(i.key, i.keys.uuid)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return i.st.runJob(ctx, purgeJobID(i.keys.uuid))
}
