package resolver

import "github.com/grigri-dev/grigri/internal/uniter/hook"

func install(local Local, _ Remote) Operation {
	switch {
	case local.CharmURL == "":
		return Operation{Action: UnpackCharm}
	case !local.Installed:
		return run(hook.Hook{Kind: hook.Install})
	}
	return Operation{}
}

func configChanged(local Local, remote Remote) Operation {
	if local.ConfigHash == remote.ConfigHash {
		return Operation{}
	}
	return run(hook.Hook{Kind: hook.ConfigChanged, ConfigHash: remote.ConfigHash})
}

// start follows the first config-changed with nothing between, and each reboot.
func start(local Local, _ Remote) Operation {
	configured := local.ConfigHash != ""
	if configured && (!local.Started || local.Rebooted) && !local.Stopped {
		return run(hook.Hook{Kind: hook.Start})
	}
	return Operation{}
}

func updateStatus(_ Local, remote Remote) Operation {
	if !remote.UpdateStatusDue {
		return Operation{}
	}
	return run(hook.Hook{Kind: hook.UpdateStatus})
}

// teardown always has an operation, so no later rule applies to a dying unit.
func teardown(local Local, _ Remote) Operation {
	switch {
	case local.Started && !local.Stopped:
		return run(hook.Hook{Kind: hook.Stop})
	case local.Installed && !local.Removed:
		return run(hook.Hook{Kind: hook.Remove})
	}
	return Operation{Action: Die}
}

func leadership(local Local, remote Remote) Operation {
	switch {
	case remote.Leader && !local.Leader:
		return run(hook.Hook{Kind: hook.LeaderElected})
	case remote.Leader:
		return Operation{}
	case local.Leader:
		return Operation{Action: Resign}
	case !local.LeaderSettingsSeen || local.LeaderSettingsVersion != remote.LeaderSettingsVersion:
		return run(hook.Hook{Kind: hook.LeaderSettingsChanged, Version: remote.LeaderSettingsVersion})
	}
	return Operation{}
}
