package machine

import (
	"context"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/worker"
)

// loginUser is whom operators log in as, on every distribution.
const loginUser = "ubuntu"

// host is the directory that stands for a machine's "/".
type host string

// hostManifold runs a worker that reads or changes the machine's operating system.
func hostManifold(run func(context.Context, host, agentapi.HostKeeper) error) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, err
			}
			conn, err := common.APICaller.Get(inputs)
			if err != nil {
				return nil, err
			}
			root, ok := common.HostRoot(a.CurrentConfig())
			if !ok {
				return nil, dependency.Missing(common.AgentName, "not installed as a service of this host")
			}
			return worker.Go(func(ctx context.Context) error { return run(ctx, host(root), agentapi.NewHostKeeper(conn)) }), nil
		},
	}
}

func (h host) isReal() bool { return h == "/" }

func (h host) path(name string) string { return filepath.Join(string(h), name) }

// editSystemFile is ownedDir.edit for a file that anybody may read.
func (h host) editSystemFile(name string, change func(string) string) error {
	return ownedDir{path: string(h), uid: -1, gid: -1}.edit(name, 0o644, change)
}

// editHomeFile is ownedDir.edit for a private file in the home of loginUser.
func (h host) editHomeFile(name string, change func(string) string) error {
	if !h.isReal() {
		return ownedDir{path: string(h), uid: -1, gid: -1}.edit(filepath.Join("home", loginUser, name), 0o600, change)
	}
	account, err := user.Lookup(loginUser)
	if err != nil {
		return errors.Annotatef(err, "cannot update ~%s/%s", loginUser, name)
	}
	home := ownedDir{path: account.HomeDir}
	// On Linux, both are numbers.
	home.uid, _ = strconv.Atoi(account.Uid)
	home.gid, _ = strconv.Atoi(account.Gid)
	return home.edit(name, 0o600, change)
}

// ownedDir is a directory, and the owner of what is made in it: -1 for this process.
type ownedDir struct {
	path     string
	uid, gid int
}

// edit replaces a file with what change makes of it. An absent file and an empty
// text stand for each other. A link stays a link, but none is followed out of
// the directory, whose owner may have fewer rights than the agent.
func (d ownedDir) edit(name string, mode fs.FileMode, change func(string) string) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot update %s", filepath.Join(d.path, name))
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer root.Close()
	name = d.resolve(name)
	old, err := root.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := change(string(old))
	switch text {
	case string(old):
		return nil
	case "":
		return root.Remove(name)
	}
	if err := d.makeDir(root, filepath.Dir(name), mode|(mode&0o444)>>2); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(name, renameio.WithRoot(root), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := file.Chown(d.uid, d.gid); err != nil {
		return err
	}
	if _, err := file.WriteString(text); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// resolve returns the name of the file that name leads to, if there is one.
func (d ownedDir) resolve(name string) string {
	dir, dirErr := filepath.EvalSymlinks(d.path)
	target, targetErr := filepath.EvalSymlinks(filepath.Join(d.path, name))
	if resolved, err := filepath.Rel(dir, target); dirErr == nil && targetErr == nil && err == nil {
		return resolved
	}
	return name
}

func (d ownedDir) makeDir(root *os.Root, name string, mode fs.FileMode) error {
	if _, err := root.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := root.MkdirAll(name, mode); err != nil {
		return err
	}
	return root.Lchown(name, d.uid, d.gid)
}
