package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/backup"
)

func createBackupCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create-backup",
		Short: "Save all that a controller knows in a file",
		Long: `Save all that a controller knows in a file, while it runs.

The file has every model as of one moment, with the charms, resources, secrets
and the controller's keys. It has none of the workloads' own data. It takes its
name only once it has been checked. Only a superuser can make one.`,
		Example: `  grigri create-backup
  grigri create-backup -c prod --filename prod.tar.gz`,
		Args: positional(),
	}
	name, model := controllerFlag(cmd), modelFlag(cmd)
	filename := cmd.Flags().String("filename", "", "The `file` to write (default: juju-backup-DATE-TIME.tar.gz)")
	refuseFlags(cmd, "the controller keeps no backups of its own", "no-download")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		// Juju's scripts name the controller through one of its models.
		throughModel, _ := splitModel(*model)
		path := cmp.Or(*filename, inv.Clock.Now().UTC().Format("juju-backup-20060102-150405.tar.gz"))
		return inv.withController(ctx, cmp.Or(*name, throughModel), func(conn controllerSession) error {
			if err := conn.controller.CheckGrigri("back up"); err != nil {
				return err
			}
			return errors.Annotatef(inv.createBackup(ctx, conn, path), "cannot back up controller %s", conn.controller.Name)
		})
	}
	return cmd
}

func (inv *invocation) createBackup(ctx context.Context, conn controllerSession, path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errors.Errorf("%s is not a regular file\nGive --filename the name of one.", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return errors.Annotatef(err, "cannot write %s", path)
	}
	// It fails only to remove what was never going to be used.
	defer func() { _ = file.Cleanup() }()

	inv.doing("Downloading the backup")
	response, err := conn.HTTP(ctx, http.MethodGet, "/backup", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), response.Body)
	if err != nil {
		return err
	}
	inv.doing("Checking the backup")
	header, err := backup.Verify(io.NewSectionReader(file, 0, size))
	if err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return errors.Annotatef(err, "cannot write %s", path)
	}
	inv.infof("Downloaded to %s: %d models, %s, SHA-256 %x", path, len(header.Models), humanize.IBytes(uint64(size)), hash.Sum(nil))
	inv.warnf("It holds every secret and the controller's keys, unencrypted, so keep it safe. It holds no workload data.")
	return nil
}
