// Package agentbin finds the agents' programs beside the client, and packs them
// into the archives that a controller keeps and its machines download.
package agentbin

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
)

const suffix = ".tgz"

func programs() []string { return []string{"jujud", "jujuc"} }

// Find returns, by architecture, the directories that hold jujud and jujuc for
// Linux. binDir is the client's own directory, with links followed.
func Find(binDir string) map[string]string {
	found := make(map[string]string)
	for _, arch := range []string{"amd64", "arm64"} {
		// "go install" puts what it cross-compiles in the first; packages use the second.
		for _, sub := range []string{"linux_" + arch, "agents/linux-" + arch} {
			if dir := filepath.Join(binDir, sub); hasPrograms(dir) {
				found[arch] = dir
			}
		}
	}
	if runtime.GOOS == "linux" && hasPrograms(binDir) {
		found[runtime.GOARCH] = binDir
	}
	return found
}

func hasPrograms(dir string) bool {
	for _, name := range programs() {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || !info.Mode().IsRegular() {
			return false
		}
	}
	return true
}

// Pack returns an archive of the programs in dir, and its description with no URL.
func Pack(dir, arch string) ([]byte, *tools.Tools, error) {
	var packed bytes.Buffer
	// The level is one that exists.
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zip)
	for _, name := range programs() {
		if err := add(archive, dir, name); err != nil {
			return nil, nil, errors.Annotatef(err, "cannot pack the agent for %s", arch)
		}
	}
	for _, layer := range []io.Closer{archive, zip} {
		if err := layer.Close(); err != nil {
			return nil, nil, errors.Trace(err)
		}
	}
	sum := sha256.Sum256(packed.Bytes())
	return packed.Bytes(), &tools.Tools{
		Version: version.Binary{Number: version.Current(), Release: "ubuntu", Arch: arch},
		SHA256:  hex.EncodeToString(sum[:]),
		Size:    int64(packed.Len()),
	}, nil
}

func add(archive *tar.Writer, dir, name string) error {
	program, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer program.Close()
	info, err := program.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size(), ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, program)
	return err
}

// UploadDir is where bootstrap leaves the archives on the controller's machine.
func UploadDir(dataDir string) string { return path.Join(dataDir, "uploads") }

// UploadPath is where bootstrap leaves one archive.
func UploadPath(dataDir string, v version.Binary) string {
	return path.Join(UploadDir(dataDir), v.String()+suffix)
}

// Uploaded lists the archives that bootstrap left.
func Uploaded(dataDir string) ([]version.Binary, error) {
	entries, err := os.ReadDir(UploadDir(dataDir))
	if err != nil && !os.IsNotExist(err) {
		return nil, errors.Trace(err)
	}
	var versions []version.Binary
	for _, entry := range entries {
		if v, err := version.ParseBinary(strings.TrimSuffix(entry.Name(), suffix)); err == nil {
			versions = append(versions, v)
		}
	}
	return versions, nil
}

// Version asks the agents that Find found for their version. Where none can run, it is this program's own.
func Version(ctx context.Context, dirs map[string]string) (version.Number, error) {
	dir, ok := dirs[runtime.GOARCH]
	if !ok || runtime.GOOS != "linux" {
		return version.Current(), nil
	}
	jujud, err := filepath.Abs(filepath.Join(dir, "jujud"))
	if err != nil {
		return version.Number{}, errors.Trace(err)
	}
	output, err := exec.CommandContext(ctx, jujud, "version").Output()
	if err != nil {
		return version.Number{}, errors.Annotatef(cmp.Or(context.Cause(ctx), err), "cannot run %q", jujud)
	}
	found, err := version.ParseBinary(fmt.Sprintf("%.100s", bytes.TrimSpace(output)))
	return found.Number, errors.Annotatef(err, "cannot tell the version of %q", jujud)
}
