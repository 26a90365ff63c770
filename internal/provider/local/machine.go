package local

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/names"
)

// Files in a machine's root.
const (
	// recordFile is written last, so a machine without one was never fully started.
	recordFile = "instance.json"
	// lockFile is locked while the supervisor lives, and names its process.
	lockFile = "supervisor.lock"
)

// machine is a machine's root directory, which need not exist.
type machine struct {
	root string
	id   string
}

// record is the content of recordFile.
type record struct {
	Instance   cloud.Instance `json:"instance"`
	Nonce      string         `json:"nonce"`
	Controller bool           `json:"controller,omitempty"`
}

func machineIn(modelDir, id string) machine {
	return machine{root: filepath.Join(modelDir, names.NewMachineTag(id).String()), id: id}
}

func listMachines(modelDir string) ([]machine, error) {
	entries, err := readDir(modelDir)
	var machines []machine
	for _, name := range entries {
		if tag, err := names.ParseMachineTag(name); err == nil {
			machines = append(machines, machineIn(modelDir, tag.Id()))
		}
	}
	return machines, err
}

func (m machine) String() string        { return "machine " + m.id }
func (m machine) tag() names.MachineTag { return names.NewMachineTag(m.id) }
func (m machine) paths() agent.Paths    { return agent.PathsUnder(m.root) }
func (m machine) controllerDir() string { return filepath.Dir(filepath.Dir(m.root)) }

func (m machine) jujud() string {
	return filepath.Join(agent.ToolsDir(m.paths().DataDir, m.tag()), "jujud")
}

// outputPath is where the supervisor's and the agent's stdout and stderr go.
func (m machine) outputPath() string { return filepath.Join(m.paths().LogDir, m.tag().String()+".out") }

func (m machine) record() (r record, err error) {
	path := filepath.Join(m.root, recordFile)
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return record{}, fmt.Errorf("cannot read the record of %s: %w", m, err)
	}
	return r, nil
}

func (m machine) isComplete() bool {
	_, err := os.Stat(filepath.Join(m.root, recordFile))
	return err == nil
}

func (m machine) isController() bool {
	r, err := m.record()
	return err == nil && r.Controller
}

func (m machine) complete(conf agent.Config, instance cloud.Instance) error {
	return m.save(record{Instance: instance, Nonce: conf.Nonce, Controller: conf.IsController()})
}

func (m machine) save(r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return errors.Trace(err)
	}
	err = renameio.WriteFile(filepath.Join(m.root, recordFile), data, 0o600, renameio.WithTempDir(m.root))
	return errors.Annotatef(err, "cannot record %s", m)
}

// install does for a local machine what user-data does for a real one.
func (m machine) install(toolsDir string, conf agent.Config, instance cloud.Instance) error {
	values := make(map[string]string)
	maps.Copy(values, conf.Values)
	values[agent.ProviderType] = Type
	values[agent.BindAddress] = instance.Addresses[0].Value
	values[agent.RootDir] = m.root
	conf.Paths, conf.Values = m.paths(), values

	// A model that has yet to be upgraded gets an earlier version's directory.
	binary, err := version.ParseBinary(filepath.Base(toolsDir))
	if err != nil {
		binary = version.CurrentBinary()
	}
	conf.UpgradedToVersion = binary.Number
	shared := agent.SharedToolsDir(conf.Paths.DataDir, binary)
	for _, dir := range []string{shared, conf.Paths.LogDir} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return errors.Annotatef(err, "cannot create %s", m)
		}
	}
	for _, name := range []string{"jujud", "jujuc"} {
		if err := linkOrCopy(filepath.Join(toolsDir, name), filepath.Join(shared, name)); err != nil {
			return errors.Annotatef(err, "cannot install %s on %s", name, m)
		}
	}
	if err := os.Symlink(filepath.Base(shared), agent.ToolsDir(conf.Paths.DataDir, m.tag())); err != nil {
		return errors.Annotatef(err, "cannot install the agent on %s", m)
	}
	return errors.Trace(conf.Write())
}

// run runs the machine's jujud to its end. An error is what it said last.
func (m machine) run(ctx context.Context, args ...string) error {
	for {
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, m.jujud(), args...)
		cmd.Dir, cmd.Env, cmd.Stderr = "/", machineEnvironment(), &output
		// A terminal's Ctrl-C is for the caller, which cleans up.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err := cmd.Run()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, syscall.ETXTBSY):
			// A child that another goroutine has just forked still has the new copy open.
			if err := pause(ctx); err != nil {
				return err
			}
		case output.Len() > 0:
			return errors.New(lastWords(output.String()))
		default:
			return errors.Trace(err)
		}
	}
}

// lastWords picks from a process's stderr the part that says why it ended.
func lastWords(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		if first, ok := strings.CutPrefix(lines[i], "ERROR "); ok {
			lines[i] = first
			return strings.Join(lines[i:], "\n")
		} else if strings.HasPrefix(lines[i], "panic: ") || strings.HasPrefix(lines[i], "fatal error: ") {
			return lines[i]
		}
	}
	return lines[len(lines)-1]
}

// machineEnvironment keeps the operator's variables, and the secrets among
// them, from processes that outlive the operator's shell.
func machineEnvironment() []string {
	env := []string{"LANG=C.UTF-8"}
	for _, name := range []string{"PATH", "GOCOVERDIR", "GODEBUG", "GOMAXPROCS", "GORACE"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// boot makes sure that the machine's supervisor runs.
func (m machine) boot(ctx context.Context) error {
	return errors.Annotatef(m.run(ctx, "supervise", "--root", m.root), "cannot start %s", m)
}

// stop ends the machine's processes: by asking its supervisor, which stops the
// agent before the workloads, and then directly.
func (m machine) stop(ctx context.Context) error {
	if supervisor, ok := m.supervisor(); ok && supervisor.signal(syscall.SIGTERM) == nil {
		await(ctx, []process{supervisor}, 2*agentGrace+workloadGrace)
	}
	return errors.Annotatef(endProcesses(ctx, m.mark()), "cannot stop %s", m)
}

// supervisor returns the process that lockFile names, if that is still the machine's.
func (m machine) supervisor() (p process, ok bool) {
	data, _ := os.ReadFile(filepath.Join(m.root, lockFile))
	if _, err := fmt.Sscan(string(data), &p.pid, &p.started); err != nil {
		return process{}, false
	}
	// After the host reboots, a stranger could have both numbers.
	return p, p.alive() && markOf(p.pid) == m.mark()
}

func (m machine) destroy(ctx context.Context) error {
	if err := os.Remove(filepath.Join(m.root, recordFile)); err != nil && !os.IsNotExist(err) {
		return errors.Annotatef(err, "cannot remove %s", m)
	}
	if err := m.stop(ctx); err != nil {
		return err
	}
	if err := m.releaseAddress(); err != nil {
		return errors.Annotatef(err, "cannot release the address of %s", m)
	}
	return removeAll(m.root)
}
