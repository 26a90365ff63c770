package resolver

import "github.com/grigri-dev/grigri/internal/uniter/hook"

// Local is what the charm has been told. It is saved on disk, so its JSON only gains fields.
type Local struct {
	// CharmURL is the charm that is unpacked, if any.
	CharmURL  string `json:"charm-url,omitempty"`
	Installed bool   `json:"installed,omitempty"`
	Started   bool   `json:"started,omitempty"`
	Stopped   bool   `json:"stopped,omitempty"`
	Removed   bool   `json:"removed,omitempty"`
	// Rebooted says that the machine has restarted since the last start hook.
	Rebooted   bool   `json:"rebooted,omitempty"`
	ConfigHash string `json:"config-hash,omitempty"`

	// Resources is Remote's as of the last UnpackCharm.
	Resources string `json:"resources,omitempty"`
	// Unpacking says that the charm's directory may be a mixture of two charms.
	Unpacking bool `json:"unpacking,omitempty"`
	// UpgradeOwed and ConfigOwed are the hooks that follow a refresh.
	UpgradeOwed bool `json:"upgrade-owed,omitempty"`
	ConfigOwed  bool `json:"config-owed,omitempty"`

	Leader bool `json:"leader,omitempty"`
	// LeaderSettingsSeen says that LeaderSettingsVersion was announced to this follower.
	LeaderSettingsSeen    bool  `json:"leader-settings-seen,omitempty"`
	LeaderSettingsVersion int64 `json:"leader-settings-version,omitempty"`

	// Relations holds those that the unit has entered and not left.
	Relations map[int]*LocalRelation `json:"relations,omitempty"`

	// SecretsTold has the Unix time at which each secret event was last announced.
	SecretsTold map[string]int64 `json:"secrets-told,omitempty"`

	// Sequence is the number of the latest hook run.
	Sequence int64 `json:"sequence,omitempty"`
	// Pending is the hook that has begun and is not known to have committed.
	Pending *Pending `json:"pending,omitempty"`
	// ResolvedSerial is that of the last "resolved" command dealt with.
	ResolvedSerial int64 `json:"resolved-serial,omitempty"`

	// Storage holds, by id, what has had its attached hook and not its detaching one.
	Storage map[string]hook.Storage `json:"storage,omitempty"`
}

// LocalRelation is what the charm knows of a relation.
type LocalRelation struct {
	hook.Relation
	Created bool `json:"created,omitempty"`
	// Members maps each joined unit to the version of its databag last announced.
	Members map[string]int64 `json:"members,omitempty"`
	// ChangedOwed is the unit that has joined and not yet had its relation-changed.
	ChangedOwed        string `json:"changed-owed,omitempty"`
	ApplicationVersion int64  `json:"application-version,omitempty"`
}

// Pending is an unfinished hook.
type Pending struct {
	Hook hook.Hook `json:"hook"`
	// Failed tells a hook that failed from one that is running or was interrupted.
	Failed bool `json:"failed,omitempty"`
	// Failures counts the failed runs since the hook began or was last resolved.
	Failures int `json:"failures,omitempty"`
	// Reason is the cause of the last failure.
	Reason string `json:"reason,omitempty"`
	// ExitCode and Output are those of the last failure, if it had any.
	ExitCode int    `json:"exit-code,omitempty"`
	Output   string `json:"output,omitempty"`
	// FirstFailed is the Unix time of the first of the Failures.
	FirstFailed int64 `json:"first-failed,omitempty"`
	// Cancelled says that the operator ended the last run, so no retry is automatic.
	Cancelled bool `json:"cancelled,omitempty"`
}

// Begin records that h is about to run, under a new sequence number.
func (l *Local) Begin(h hook.Hook) {
	if l.Pending == nil {
		l.Pending = &Pending{}
	}
	l.Pending.Hook, l.Pending.Failed = h, false
	l.Sequence++
}

// Fail records that the pending hook failed.
func (l *Local) Fail(reason string) {
	l.Pending.Failed, l.Pending.Reason = true, reason
	l.Pending.Failures++
}

// Done records that the charm has been told what the pending hook says.
func (l *Local) Done() {
	h := l.Pending.Hook
	l.Pending = nil
	if h.IsSecret() {
		l.secretDone(h.Secret)
	}
	switch h.Kind {
	case hook.Install:
		l.Installed = true
	case hook.ConfigChanged:
		l.ConfigHash, l.ConfigOwed = h.ConfigHash, false
	case hook.UpgradeCharm:
		// A unit that was never configured gets config-changed in its usual place.
		l.UpgradeOwed, l.ConfigOwed, l.LeaderSettingsSeen = false, l.ConfigHash != "", false
	case hook.Start:
		l.Started, l.Rebooted = true, false
	case hook.Stop:
		l.Stopped = true
	case hook.Remove:
		l.Removed = true
	case hook.LeaderElected:
		l.Leader = true
	case hook.LeaderSettingsChanged:
		l.LeaderSettingsSeen, l.LeaderSettingsVersion = true, h.Version
	case hook.StorageAttached, hook.StorageDetaching:
		l.storageDone(h)
	case hook.RelationBroken:
		delete(l.Relations, h.Relation.ID)
	case hook.RelationCreated, hook.RelationJoined, hook.RelationChanged, hook.RelationDeparted:
		l.Relations[h.Relation.ID].done(h)
	}
}

func (r *LocalRelation) done(h hook.Hook) {
	switch {
	case h.Kind == hook.RelationCreated:
		r.Created = true
	case h.Kind == hook.RelationJoined:
		if r.Members == nil {
			r.Members = map[string]int64{}
		}
		r.Members[h.RemoteUnit], r.ChangedOwed = h.Version, h.RemoteUnit
	case h.Kind == hook.RelationDeparted:
		delete(r.Members, h.RemoteUnit)
	case h.RemoteUnit == "":
		r.ApplicationVersion = h.Version
	default:
		r.Members[h.RemoteUnit], r.ChangedOwed = h.Version, ""
	}
}

// Apply records the effect of an operation that runs no hook and that has been
// carried out. remote is what the operation was resolved from.
func (l *Local) Apply(op Operation, remote Remote) {
	switch op.Action {
	case UnpackCharm:
		l.unpacked(remote)
	case SkipHook:
		l.ResolvedSerial = remote.Resolved.Serial
		l.Done()
	case RequeueHook:
		l.ResolvedSerial = remote.Resolved.Serial
		l.Pending = &Pending{Hook: l.Pending.Hook}
	case IgnoreResolved:
		l.ResolvedSerial = remote.Resolved.Serial
	case DropHook:
		l.Pending = nil
	case Resign:
		l.Leader, l.LeaderSettingsSeen = false, false
	case EnterRelation:
		if l.Relations == nil {
			l.Relations = map[int]*LocalRelation{}
		}
		l.Relations[op.Relation.ID] = &LocalRelation{Relation: op.Relation}
	case LeaveRelation:
		delete(l.Relations, op.Relation.ID)
	}
}
