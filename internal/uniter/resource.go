package uniter

import (
	"context"
	"os"
	"path/filepath"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// fetchResource returns the path of a resource, having downloaded it unless the
// file there has the right content. A partial or wrong download never gets that path.
func (u *Uniter) fetchResource(ctx context.Context, name string, ref agentapi.ResourceRef) (string, error) {
	dir := filepath.Join(u.paths.resources, name)
	path := filepath.Join(dir, ref.Filename)
	if hasContent(path, ref) {
		return path, nil
	}
	defer os.Remove(u.paths.download)
	if err := u.download(ctx, ref.SHA256, ref.Size, u.paths.download); err != nil {
		return "", err
	}
	// Workloads that do not run as root read it too.
	if err := os.Chmod(u.paths.download, 0o644); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return path, os.Rename(u.paths.download, path)
}

func hasContent(path string, ref agentapi.ResourceRef) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && info.Size() == ref.Size && verify(file, ref.SHA256, ref.Size) == nil
}
