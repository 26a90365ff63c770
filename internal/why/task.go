package why

import (
	"fmt"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// runningTasks explains the actions and commands that units and machines are busy with.
func runningTasks(f *findings) {
	for _, agent := range f.Agents() {
		entity := EntityOf(agent)
		for _, task := range f.Tasks[entity] {
			if task.Status == agentapi.TaskPending || !f.present(entity) {
				continue
			}
			c := cause{kind: "running-task", state: fmt.Sprintf("is running task %d (%s)", task.ID, task.Name), transient: !f.overdue(task.Started)}
			// A unit does one thing at a time, but a machine's tasks hold up only those who need their lock.
			c.Since, c.incidental = task.Started, entity.Kind == "machine" && !takesMachineLock(task.QueuedTask)
			c.remedies = []remedy{run("If the task will never finish, end it", fmt.Sprintf("grigri cancel-task %d", task.ID))}
			f.root(entity, c)
		}
	}
}

func takesMachineLock(task agentapi.QueuedTask) bool {
	return !task.Parallel && task.ExecutionGroup == ""
}
