package hooktool

import (
	"cmp"
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

func modelTools() []tool {
	return []tool{
		{"credential-get", "", "Print how to reach the model's cloud (trusted applications only).", credentialGet},
		{"goal-state", "", "Print the units and relations that are planned, whether or not they have started.", goalState},
		{"relation-model-get", "", "Print the model of the application at the other end of a relation.", relationModelGet},
	}
}

func credentialGet(in *invocation) body {
	out := in.output()
	return func(ctx context.Context, args []string) error {
		if err := atMost(0, args); err != nil {
			return err
		}
		spec, err := in.hook.CloudSpec(ctx)
		if err != nil {
			return err
		}
		return out.print(spec)
	}
}

type shownGoal struct {
	Status string `json:"status" yaml:"status"`
	Since  string `json:"since" yaml:"since"`
}

type shownGoalState struct {
	Units     map[string]shownGoal            `json:"units" yaml:"units"`
	Relations map[string]map[string]shownGoal `json:"relations" yaml:"relations"`
}

func showGoals(goals agentapi.Goals) map[string]shownGoal {
	shown := make(map[string]shownGoal, len(goals))
	for name, goal := range goals {
		shown[name] = shownGoal{Status: goal.Status, Since: goal.Since.UTC().Format("2006-01-02 15:04:05Z")}
	}
	return shown
}

func goalState(in *invocation) body {
	out := in.outputIn("yaml", "json")
	return func(ctx context.Context, args []string) error {
		if err := atMost(0, args); err != nil {
			return err
		}
		goal, err := in.hook.GoalState(ctx)
		if err != nil {
			return err
		}
		shown := shownGoalState{Units: showGoals(goal.Units), Relations: map[string]map[string]shownGoal{}}
		for endpoint, goals := range goal.Relations {
			shown.Relations[endpoint] = showGoals(goals)
		}
		return out.print(shown)
	}
}

func relationModelGet(in *invocation) body {
	out := in.output()
	chosen := in.relationFlag()
	return func(_ context.Context, args []string) error {
		_, err := chosen()
		if err = cmp.Or(err, atMost(0, args)); err != nil {
			return err
		}
		// No relation leaves its model.
		return out.print(map[string]string{"uuid": in.hook.ModelUUID()})
	}
}
