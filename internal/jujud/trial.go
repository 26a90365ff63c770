package jujud

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/names"
)

// machine runs a machine's agent: as a version on trial, as the guard of one, or plainly.
func (p process) machine(tag names.MachineTag, args []string) error {
	files := trial.Machine{DataDir: p.dataDir, Tag: tag}
	var candidate *trial.Candidate
	if p.onTrial {
		candidate = trial.NewCandidate(files, trial.InheritedLine())
	} else if files.Due() && p.agentIsFree(tag) {
		if status, wentBack := p.guard(files, args); !wentBack {
			return exitStatus(status)
		}
	}
	err := p.run(tag, func(ctx context.Context, env common.Env) error { return p.runMachine(ctx, env, candidate) })
	if err == nil {
		candidate.Leaving()
	}
	return err
}

// agentIsFree keeps a second jujud, started by mistake, from failing the trial that the first guards.
func (p process) agentIsFree(tag names.Tag) bool {
	unlock, err := common.Lock(p.dataDir, tag)
	if err == nil {
		unlock()
	}
	return err == nil
}

func (p process) guard(files trial.Machine, args []string) (status int, wentBack bool) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt, syscall.SIGABRT)
	defer signal.Stop(signals)
	return trial.Guard{Machine: files, Args: args, Signals: signals, Stderr: p.stderr, Clock: clock.WallClock}.Run()
}
