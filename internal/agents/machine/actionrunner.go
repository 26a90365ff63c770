package machine

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/taskrunner"
	"github.com/grigri-dev/grigri/internal/uniter/remotestate"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

const actionRunnerName = "machine-action-runner"

// actionRunner runs the commands that "grigri exec" sends to the machine, and
// installs the juju-exec with which people and cron jobs there reach its units.
func actionRunner(env common.Env) dependency.Manifold {
	logger := env.Logger("machineactions")
	return engine.Manifold2(common.Agent, common.APICaller, func(ctx context.Context, a agent.Agent, conn *api.Conn) error {
		q := &taskQueue{conf: a.CurrentConfig()}
		if err := installJujuExec(q.conf); err != nil {
			logger.Warningf("cannot install juju-exec: %v", err)
		}
		q.runner = taskrunner.New(taskrunner.Config{
			Agent: q.conf, Controller: conn, Queue: q.latest.Get, Clock: env.Clock, Logger: logger,
		})
		if err := q.runner.Recover(ctx); err != nil {
			return errors.Trace(err)
		}
		return q.serve(ctx, agentapi.NewTasks(conn).Watch())
	})
}

// taskQueue runs a machine's tasks side by side, except that those that need the same lock go in order.
type taskQueue struct {
	conf   agent.Config
	runner *taskrunner.Runner
	latest remotestate.Value[[]agentapi.QueuedTask]
}

func (q *taskQueue) serve(ctx context.Context, watch agentapi.Watch[[]agentapi.QueuedTask]) error {
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	var taken map[int]bool
	stop(watch.Each(ctx, func(queue []agentapi.QueuedTask) error {
		q.latest.Set(queue)
		before, needed := taken, map[string]bool{}
		taken = map[int]bool{}
		for _, task := range queue {
			lock := taskrunner.LockName(task)
			taken[task.ID] = before[task.ID] || lock == "" || !needed[lock]
			needed[lock] = true
			if taken[task.ID] && !before[task.ID] {
				running.Go(func() {
					if err := q.runner.Run(ctx, task, q.run); err != nil {
						stop(err)
					}
				})
			}
		}
		return nil
	}))
	running.Wait()
	return context.Cause(ctx)
}

func (q *taskQueue) run(ctx context.Context, job taskrunner.Job) agentapi.TaskResult {
	process := runner.Process{CharmDir: "/", Environment: map[string]string{"PATH": runner.SystemPath(), "LANG": "C.UTF-8"}}
	if home, err := os.UserHomeDir(); err == nil {
		process.Environment["HOME"] = home
	}
	if root := q.conf.Values[agent.RootDir]; root != "" {
		process.CharmDir = root
		process.Environment["PATH"] = filepath.Join(root, "usr", "bin") + ":" + runner.SystemPath()
	}
	return job.Run(ctx, process)
}
