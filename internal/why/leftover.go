package why

// leftovers explains what forced removals have stopped waiting for. It holds nothing up.
func leftovers(f *findings) {
	for _, machine := range f.LeftoverMachines {
		c := cause{kind: "leftover", state: "was removed by force, and its instance is still to be destroyed", incidental: true}
		c.remedies = []remedy{run("It is retried until that works. To see why it fails", "grigri debug-log --replay --no-tail --level WARNING")}
		if machine.Host() != "" {
			c.remedies = []remedy{run("That is for its host's agent to do. To see what holds that up", "grigri why "+machine.Host())}
		}
		f.root(machineEntity(machine.ID), c)
	}
	for _, s := range f.LeftoverStorage {
		c := cause{kind: "leftover", state: "was removed by force, and is still to be detached or destroyed", incidental: true}
		c.Since, c.Error = s.Since, s.Status().Message
		c.remedies = []remedy{{advice: "It is retried until that works"}}
		f.root(storageEntity(s.ID), c)
	}
}
