package resolver

import "slices"

// unseen is the version of no databag.
const unseen = -1

// Rewound squares what the charm has been told with a model that has gone back to a backup, where
// the unit is in the entered relations. What the charm has published since is lost, and version
// numbers will be used again, so it hears once more of its config, its role and its relations.
// It keeps all that the machine itself bears out, such as that the charm is installed.
func (l *Local) Rewound(remote Remote, entered []int) {
	l.ConfigOwed = l.ConfigHash != ""
	l.Leader, l.LeaderSettingsSeen, l.SecretsTold = false, false, nil
	l.ResolvedSerial = min(l.ResolvedSerial, remote.Resolved.Serial)
	for id, known := range l.Relations {
		now, exists := remote.Relations[id]
		switch {
		case !exists:
			// It ends as one that was removed by force.
		case !slices.Contains(entered, id):
			// The unit enters it afresh, if it still may.
			delete(l.Relations, id)
			if l.Pending != nil && l.Pending.Hook.IsRelation() && l.Pending.Hook.Relation.ID == id {
				l.Pending = nil
			}
		default:
			if known.ApplicationVersion != 0 || now.ApplicationVersion != 0 {
				known.ApplicationVersion = unseen
			}
			for unit := range known.Members {
				known.Members[unit] = unseen
			}
		}
	}
}
