package state

// fate is what a migration does with a kind of record.
type fate int

const (
	// carried records are copied to the target as they are.
	carried fate = iota + 1
	// left ones describe the source, and stay with it.
	left
)

// modelKinds has every kind of record under a model's root, mirrored or not, by the
// first part of its key. A model that holds any other cannot be migrated.
func modelKinds() map[string]fate {
	return map[string]fate{
		"application-status": carried,
		"applications":       carried,
		"boots":              carried,
		"charm-state":        carried,
		"charm-state-pages":  carried,
		"charms":             carried,
		"cleanups":           carried,
		"config":             carried,
		"container-support":  carried,
		"counters":           carried,
		"credentials":        carried,
		"databags":           carried,
		"firewall":           carried,
		"history":            carried,
		"host":               carried,
		"hosted":             carried,
		"ingress":            carried,
		"leader-settings":    carried,
		"leftover-machines":  carried,
		"leftover-storage":   carried,
		"machine-status":     carried,
		"machine-storage":    carried,
		"machines":           carried,
		"members":            carried,
		"meter-status":       carried,
		"metrics":            carried,
		"networks":           carried,
		"operations":         carried,
		"payloads":           carried,
		"pending-resources":  carried,
		"ports":              carried,
		"progress":           carried,
		"related":            carried,
		"relations":          carried,
		"reservations":       carried,
		"reserved-names":     carried,
		"restored":           carried,
		"secret-generations": carried,
		"secret-links":       carried,
		"secret-parties":     carried,
		"secret-revisions":   carried,
		"secret-usage":       carried,
		"secrets":            carried,
		"storage":            carried,
		"storage-pools":      carried,
		"strays":             carried,
		"subordinates":       carried,
		"task-queue":         carried,
		"tasks":              carried,
		"unassigned":         carried,
		"unit-resources":     carried,
		"unit-status":        carried,
		"unit-storage":       carried,
		"units":              carried,
		"unsent-metrics":     carried,
		"upgrade":            carried,

		"failing-workers":   left,
		"images":            left,
		"migration-reports": left,
		"problem":           left,
	}
}
