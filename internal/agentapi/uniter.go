package agentapi

import (
	"context"
	"encoding/json"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/status"
)

// Uniter is the client of the facade through which a unit runs its charm.
// Every method acts for the unit that logged in.
type Uniter struct{ facade }

// NewUniter returns a client of the Uniter facade.
func NewUniter(caller Caller) Uniter { return Uniter{facade{caller, "Uniter"}} }

// UnitSnapshot is everything that can cause a hook, as of one moment. It holds
// nothing that the unit itself changes with each hook.
type UnitSnapshot struct {
	// Life is Dying also when the application or the model is.
	Life           life.Value `json:"life"`
	ModelName      string     `json:"model-name"`
	MachineID      string     `json:"machine-id"`
	PrivateAddress string     `json:"private-address"`
	PublicAddress  string     `json:"public-address"`
	Charm          CharmRef   `json:"charm"`
	// Restored changes each time that the model goes back to a backup.
	Restored string `json:"restored,omitempty"`
	// Resources has every resource that the charm declares.
	Resources map[string]ResourceRef `json:"resources,omitempty"`
	// Release counts the refreshes up to the one that gave the unit its charm.
	Release int64 `json:"release,omitempty"`
	// Yield asks the unit to give up its leadership between hooks.
	Yield bool `json:"yield,omitempty"`
	// BoundAddresses has each endpoint whose address is not PrivateAddress.
	BoundAddresses map[string]string `json:"bound-addresses,omitempty"`
	// Config has every option of the charm, with null for those without a value.
	Config map[string]json.RawMessage `json:"config"`
	Trust  bool                       `json:"trust,omitempty"`
	// LeaderSettingsVersion rises with each change; zero means never written.
	LeaderSettingsVersion int64              `json:"leader-settings-version,omitempty"`
	Relations             []RelationSnapshot `json:"relations,omitempty"`
	Secrets               []SecretEvent      `json:"secrets,omitempty"`
	Resolved              Resolved           `json:"resolved,omitzero"`
	Cancel                HookCancel         `json:"cancel,omitzero"`
	Pause                 Pause              `json:"pause,omitzero"`
	Tasks                 []QueuedTask       `json:"tasks,omitempty"`
	UpdateStatusInterval  time.Duration      `json:"update-status-interval"`
	// Reboot is the request that the unit's machine restart, if there is one.
	Reboot Reboot `json:"reboot,omitzero"`

	ModelUUID string `json:"model-uuid,omitempty"`
	Zone      string `json:"zone,omitempty"`
	// AwaitsProfile says that the machine has yet to be given the charm's LXD profile.
	AwaitsProfile bool `json:"awaits-profile,omitempty"`
	// Principal is set for a subordinate, and Subordinates for a principal that has any.
	Principal    string   `json:"principal,omitempty"`
	Subordinates []string `json:"subordinates,omitempty"`

	Storage []StorageSnapshot `json:"storage,omitempty"`
}

// CharmRef identifies a charm archive, served at /model/UUID/blobs/SHA256.
type CharmRef struct {
	URL      string `json:"url"`
	Revision int    `json:"revision"`
	SHA256   string `json:"sha256"`
	Size     int64  `json:"size"`
}

// RelationSnapshot is one relation as this unit sees it.
type RelationSnapshot struct {
	ID       int        `json:"id"`
	Life     life.Value `json:"life"`
	Endpoint string     `json:"endpoint"`
	Peer     bool       `json:"peer,omitempty"`
	// Implicit says that the endpoint is the juju-info that every charm provides.
	Implicit bool `json:"implicit,omitempty"`
	// RemoteApplication is the unit's own application in a peer relation.
	RemoteApplication string `json:"remote-application"`
	// Members maps each counterpart unit in the relation to its databag's
	// version. A unit is left out from the moment that it is dying.
	Members map[string]int64 `json:"members,omitempty"`
	// ApplicationVersion is that of RemoteApplication's databag; zero means never written.
	ApplicationVersion int64 `json:"application-version,omitempty"`
}

// Resolved is the operator's latest "resolved" command for this unit.
type Resolved struct {
	// Serial rises with each command, so that the unit acts on each at most once.
	Serial int64 `json:"serial"`
	Retry  bool  `json:"retry,omitempty"`
}

// Watch follows the unit's snapshot.
func (u Uniter) Watch() Watch[UnitSnapshot] { return watch[UnitSnapshot](u.facade, "Watch") }

// RetryStrategy says whether and how failed hooks are run again.
type RetryStrategy struct {
	Enabled bool          `json:"enabled"`
	Min     time.Duration `json:"min"`
	Max     time.Duration `json:"max"`
}

// WatchRetryStrategy follows the model's retry strategy.
func (u Uniter) WatchRetryStrategy() Watch[RetryStrategy] {
	return watch[RetryStrategy](u.facade, "WatchRetryStrategy")
}

// Commit is everything that one hook buffered. It applies whole or not at all.
type Commit struct {
	// Sequence rises with each hook run. Repeating the last committed number
	// succeeds and changes nothing; one that Reconcile abandoned is refused.
	Sequence  int64                `json:"sequence"`
	Relations []RelationChange     `json:"relations,omitempty"`
	Ports     []network.PortChange `json:"ports,omitempty"`
	State     StateChanges         `json:"state,omitempty"`
	Secrets   []SecretChange       `json:"secrets,omitempty"`
	// LeaveRelation is the id of the relation whose broken hook this was.
	LeaveRelation *int `json:"leave-relation,omitempty"`
	// RebootFrom asks the machine to end the boot that it names.
	RebootFrom string `json:"reboot-from,omitempty"`
	// RefreshAddresses rewrites the address keys of the unit's databags.
	RefreshAddresses bool `json:"refresh-addresses,omitempty"`
	// AddStorage counts the new instances of each store.
	AddStorage map[string]int `json:"add-storage,omitempty"`
}

// RelationChange merges keys into the unit's databags; an empty value deletes its key.
type RelationChange struct {
	ID   int               `json:"id"`
	Unit map[string]string `json:"unit,omitempty"`
	// Application is accepted only from the leader, under its lease.
	Application map[string]string `json:"application,omitempty"`
}

// Commit applies a hook's writes in one transaction.
func (u Uniter) Commit(ctx context.Context, commit Commit) error { return u.do(ctx, "Commit", commit) }

// ReconcileArgs names the hook run whose outcome the unit does not know; zero for none.
type ReconcileArgs struct {
	Sequence int64 `json:"sequence,omitempty"`
}

// Reconciled is the controller's side of a unit's progress.
type Reconciled struct {
	// Committed says that the run asked about did commit. Otherwise it never will.
	Committed bool `json:"committed,omitempty"`
	// Sequence is the highest number committed or abandoned.
	Sequence int64 `json:"sequence"`
	// Relations lists the relations that the unit has entered and not left.
	Relations []int `json:"relations,omitempty"`
}

// Reconcile settles whether a hook run committed. If it has not, its number is
// abandoned, so that a commit still in flight cannot land after the hook runs
// again. With no run in doubt it writes nothing.
func (u Uniter) Reconcile(ctx context.Context, sequence int64) (Reconciled, error) {
	return ask[Reconciled](ctx, u.facade, "Reconcile", ReconcileArgs{Sequence: sequence})
}

// RelationArgs names a relation.
type RelationArgs struct {
	ID int `json:"id"`
}

// EnterResult says whether the unit is now in the relation. It is not if
// either is no longer alive.
type EnterResult struct {
	Entered bool `json:"entered"`
}

// EnterRelation joins a relation and seeds the unit's databag. It is idempotent.
func (u Uniter) EnterRelation(ctx context.Context, id int) (entered bool, err error) {
	result, err := ask[EnterResult](ctx, u.facade, "EnterRelation", RelationArgs{ID: id})
	return result.Entered, err
}

// LeaveRelation leaves a relation for which no broken hook is due. It is idempotent.
func (u Uniter) LeaveRelation(ctx context.Context, id int) error {
	return u.do(ctx, "LeaveRelation", RelationArgs{ID: id})
}

// DatabagArgs names a databag.
type DatabagArgs struct {
	Relation int `json:"relation"`
	// Owner is a unit or application name.
	Owner string `json:"owner"`
}

// Settings is the content of a databag, or of the leader's settings.
type Settings struct {
	Values  map[string]string `json:"values,omitempty"`
	Version int64             `json:"version,omitempty"`
}

// Databag reads a databag that the relation shows to this unit.
func (u Uniter) Databag(ctx context.Context, relation int, owner string) (Settings, error) {
	return ask[Settings](ctx, u.facade, "Databag", DatabagArgs{Relation: relation, Owner: owner})
}

// LeaderSettings reads the application's leader settings.
func (u Uniter) LeaderSettings(ctx context.Context) (Settings, error) {
	return ask[Settings](ctx, u.facade, "LeaderSettings", nil)
}

// MergeLeaderSettings writes under the leader's lease; an empty value deletes its key.
func (u Uniter) MergeLeaderSettings(ctx context.Context, values map[string]string) error {
	return u.do(ctx, "MergeLeaderSettings", Settings{Values: values})
}

// UnitUpdate changes what status shows for a unit. Nil fields are left alone,
// and an update that changes nothing writes nothing.
type UnitUpdate struct {
	// Agent is status.Error while a failed hook is unresolved.
	Agent    *status.Info `json:"agent,omitempty"`
	Workload *status.Info `json:"workload,omitempty"`
	// Application is accepted only from the leader, under its lease.
	Application     *status.Info `json:"application,omitempty"`
	WorkloadVersion *string      `json:"workload-version,omitempty"`
	// CharmURL is the charm that is really unpacked on the machine.
	CharmURL *string `json:"charm-url,omitempty"`
	// Release is that of a snapshot for which the unit has run all its hooks.
	Release *int64 `json:"release,omitempty"`
}

// Update applies a UnitUpdate at once.
func (u Uniter) Update(ctx context.Context, update UnitUpdate) error {
	return u.do(ctx, "Update", update)
}

// WorkloadStatus returns the unit's workload status as last set.
func (u Uniter) WorkloadStatus(ctx context.Context) (status.Info, error) {
	return ask[status.Info](ctx, u.facade, "WorkloadStatus", nil)
}

// ApplicationStatus is an application's status with its units'.
type ApplicationStatus struct {
	Application status.Info            `json:"application"`
	Units       map[string]status.Info `json:"units"`
}

// ApplicationStatus is for the leader only.
func (u Uniter) ApplicationStatus(ctx context.Context) (ApplicationStatus, error) {
	return ask[ApplicationStatus](ctx, u.facade, "ApplicationStatus", nil)
}

// EnsureDead makes the dying unit Dead: it leaves any relation that it is still
// in and gives up its leadership.
func (u Uniter) EnsureDead(ctx context.Context) error { return u.do(ctx, "EnsureDead", nil) }
