package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
)

// restoration is one run of restore-backup.
type restoration struct {
	inv *invocation
	bootstrap.RestoreArgs
	// name is the controller's in this client, which may have no record of it.
	name      string
	addresses *addressFlags
	// newPassword says that this client had none for the user.
	newPassword bool
}

func restoreBackupCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore-backup FILE",
		Short: "Rebuild a controller whose machines are all gone",
		Long: `Rebuild a controller whose machines are all gone, on one new machine of its cloud.

The file is all that it needs: this client may have lost its own. Running agents
rejoin, and are told if the address has changed. Every model goes back to what
it was at the backup. Machines and units made since are left running, and
"grigri why" lists them. The controller gets this client's version, which may
be later than the backup's.

A file that is damaged, or a controller that still answers, is refused before
anything is changed.`,
		Example: `  grigri restore-backup prod.tar.gz --dry-run
  grigri restore-backup prod.tar.gz
  grigri restore-backup prod.tar.gz --to ubuntu@10.0.0.6`,
		Args: positional("file"),
	}
	r := &restoration{inv: inv, addresses: addAddressFlags(cmd)}
	cmd.Flags().StringVar(&r.name, "name", "", "The `name` for the controller in this client (default: the one that it had)")
	cmd.Flags().StringVar(&r.To, "to", "", "The new machine's `placement`: USER@HOST on the manual cloud, or such as zone=node2")
	cmd.Flags().BoolVar(&r.Replace, "replace", false, "Destroy the old controller's machines, if they are stopped but still there")
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "Make the checks, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := r.open(args[0])
		if err == nil {
			err = r.run(cmd.Context())
		}
		return errors.Annotatef(err, "cannot restore %s", args[0])
	}
	return cmd
}

// readBackup checks a whole archive.
func (inv *invocation) readBackup(path string) (backup.Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return backup.Header{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return backup.Header{}, errors.New("it is not a regular file")
	}
	inv.doing("Checking %s", path)
	return backup.Verify(file)
}

func (r *restoration) open(path string) (err error) {
	if r.Header, err = r.inv.readBackup(path); err != nil {
		return err
	}
	if r.Header.Version.Compare(version.Current()) > 0 {
		return errors.Errorf("its controller ran version %s, and this client would install %s\nRestore it with version %[1]s or later.",
			r.Header.Version, version.Current())
	}
	r.Archive, err = filepath.Abs(path)
	return err
}

func (r *restoration) run(ctx context.Context) error {
	inv := r.inv
	store, err := clientstore.Locate(inv.Getenv)
	if err != nil {
		return err
	}
	files, err := store.Read(ctx)
	if err != nil {
		return err
	}
	if err := r.recognise(files); err != nil {
		return err
	}
	if r.BinDir, err = executableDir(); err != nil {
		return err
	}
	r.DataDir, r.Addresses = store.Dir, r.givenAddresses()
	r.Progress = func(step string) {
		if !inv.quiet {
			inv.progress.Step(step)
		}
	}
	r.Record = func(result bootstrap.Result) error {
		return store.Update(ctx, func(files *clientstore.Files) error { return r.record(files, result) })
	}
	result, err := bootstrap.Restore(ctx, r.RestoreArgs)
	if err != nil {
		return err
	}
	inv.progress.Done()
	taken := r.Header.Created.Format(time.RFC3339)
	if r.DryRun {
		inv.infof("The backup is sound. It would restore controller %s on cloud %s as it was at %s, with the models %s.",
			r.name, result.Cloud.Name, taken, strings.Join(slices.Sorted(maps.Keys(r.Header.Models)), ", "))
		r.noteVersion("would have")
		return nil
	}
	inv.infof("Controller %s is running at %s, as it was at %s.", r.name, strings.Join(result.APIAddresses, ", "), taken)
	r.noteVersion("has")
	if r.newPassword {
		inv.infof("User %s has a new password, which this client has saved.", r.User)
	}
	if r.moved(result.APIAddresses) {
		if err := inv.redirectAgents(ctx, r.name, r.Header.Keys.SystemIdentity); err != nil {
			inv.warnf("the controller is restored, but at an address that not every agent knows: %v", err)
		}
	}
	inv.infof("Its agents are rejoining: see \"grigri status\" and \"grigri why\". Then take a new backup.")
	return nil
}

// noteVersion says when a restore is also an upgrade.
func (r *restoration) noteVersion(has string) {
	if r.Header.Version != version.Current() {
		r.inv.infof("It %s this client's version, %s, and not the backup's, %s. Each model follows with \"grigri upgrade-model\".",
			has, version.Current(), r.Header.Version)
	}
}

// recognise finds what this client still knows of the controller, and chooses its name and its user.
func (r *restoration) recognise(files *clientstore.Files) error {
	r.User, r.Password, r.newPassword = r.Header.CreatedBy, password.Random(), true
	for _, name := range files.ControllerNames() {
		known, err := files.Controller(name)
		if err != nil || known.UUID != r.Header.ControllerUUID {
			continue
		}
		if err := known.CheckGrigri("restore"); err != nil {
			return err
		}
		r.name, r.KnownAddresses = cmp.Or(r.name, name), append(r.KnownAddresses, known.APIAddresses...)
		if known.Account.Password != "" && slices.Contains(r.Header.Superusers, known.Account.User) && (r.newPassword || name == r.name) {
			r.User, r.Password, r.newPassword = known.Account.User, known.Account.Password, false
		}
	}
	r.name = cmp.Or(r.name, r.Header.ControllerName)
	if other, err := files.Controller(r.name); err == nil && other.UUID != r.Header.ControllerUUID {
		return errors.Errorf("this client has another controller called %s\nGive the restored one another name with --name.", r.name)
	}
	return clientstore.CheckControllerName(r.name)
}

// givenAddresses are the backup's unless others are typed. On another host, only a DNS name may still hold.
func (r *restoration) givenAddresses() cloud.GivenAddresses {
	choose := func(typed *string, old string) string {
		if typed != nil {
			return *typed
		} else if r.To != "" && cloud.AddressType(old) != "hostname" {
			return ""
		}
		return old
	}
	old := r.Header.Machine.Given
	return cloud.GivenAddresses{Public: choose(r.addresses.public, old.Public), Private: choose(r.addresses.private, old.Private)}
}

// moved reports whether some agent may lack the controller's first address.
func (r *restoration) moved(addresses []string) bool {
	return !slices.Contains(r.Header.APIAddresses, addresses[0]) || len(r.KnownAddresses) > 0 && !slices.Contains(r.KnownAddresses, addresses[0])
}

func (r *restoration) record(files *clientstore.Files, result bootstrap.Result) error {
	current, selected := files.CurrentModel(r.name), files.CurrentController()
	if known, err := files.Controller(r.name); err == nil && known.UUID == result.ControllerUUID {
		files.Supersede(r.name)
	}
	if err := files.AddController(clientstore.Controller{
		Name:         r.name,
		UUID:         result.ControllerUUID,
		APIAddresses: result.APIAddresses,
		CACert:       result.CACert,
		AgentVersion: version.Current().String(),
		Account:      clientstore.Account{User: r.User, Password: r.Password, Access: "superuser"},
		Cloud:        result.Cloud,
		IsGrigri:     true,
	}); err != nil {
		return err
	}
	files.SetAPIAddresses(result.ControllerUUID, result.APIAddresses)
	for name, uuid := range r.Header.Models {
		files.SetModel(r.name, name, uuid)
	}
	for _, model := range []string{current, adminUser + "/default", adminUser + "/" + controllerModel} {
		if r.Header.Models[model] != "" {
			files.SetCurrentModel(r.name, model)
			break
		}
	}
	if selected != r.name {
		files.OfferCurrentController(r.name)
	}
	return nil
}
