package rig

import (
	"encoding/json"
	"fmt"
	"slices"

	gc "gopkg.in/check.v1"
)

// AwaitVoters waits until just the given machines are controllers, each with a vote and
// in touch, and this client has their addresses. It returns all of the controller model's machines.
func (o Operator) AwaitVoters(c *gc.C, ids ...string) map[string]Machine {
	var status Status
	settled := func() bool {
		status = Status{}
		if json.Unmarshal([]byte(o.Try("status", "-m", "controller", "--format", "json").Stdout), &status) != nil {
			return false
		}
		voters := 0
		for id, machine := range status.Machines {
			if slices.Contains(ids, id) && machine.Member == "has-vote" && machine.Agent.Current == "started" && machine.Agent.Message == "" {
				voters++
			} else if machine.Member != "" {
				return false
			}
		}
		// The client learns addresses as it logs in, which was before that status was read.
		return voters == len(ids) && o.Try("models").Code == 0
	}
	if !PollCommand(settled) {
		c.Fatal(fmt.Sprint("gave up waiting for the controllers ", ids, "\n",
			o.Try("status", "-m", "controller"), o.Try("debug-log", "-m", "controller", "--no-tail", "--limit", "60")))
	}
	return status.Machines
}
