package why

import "fmt"

// fullDisks explains why a machine runs no hooks, or a controller refuses writes.
func fullDisks(f *findings) {
	for _, machine := range f.Machines {
		disk, full := f.Vitals[machine.ID].FullDisk()
		if !full {
			continue
		}
		f.root(machineEntity(machine.ID), cause{
			kind: "full-disk", incidental: !disk.Exhausted(),
			state: fmt.Sprintf("has a full disk at %s (%s)", disk.Path, disk),
			remedies: []remedy{run("Free some space or enlarge the disk, and work resumes unaided. To see what fills it",
				"grigri ssh "+machine.ID+" sudo du -xh -d 2 /var")},
		})
	}
}
