package clientstore

import (
	"os"
	"path/filepath"
	"strings"
)

// Companions are the files without which python-libjuju fails: a cookie jar
// for each controller, and the client's SSH key.

const (
	cookieDir = "cookies"
	sshDir    = "ssh"
)

func (s Store) cookiePath(controller string) string {
	return filepath.Join(s.Dir, cookieDir, filepath.Base(controller)+".json")
}

func (s Store) addCompanions(f *Files) error {
	for _, name := range f.added {
		if err := replace(s.cookiePath(name), []byte("[]\n")); err != nil {
			return err
		}
	}
	return s.addSSHKey(f)
}

// removeCompanions removes the SSH key too, but only one that Grigri made, and
// only with the last controller that could have authorised it.
func (s Store) removeCompanions(f *Files) error {
	if len(f.removed) == 0 {
		return nil
	}
	var paths []string
	for _, name := range f.removed {
		paths = append(paths, s.cookiePath(name))
	}
	switch {
	case !f.destroyed:
		// An unregistered controller's machines go on trusting the key, so it is no longer Grigri's to remove.
		f.own.SSHKey = ""
	case len(f.controllers.Controllers) == 0:
		privatePath, publicPath := s.sshKeyPaths()
		if public, err := os.ReadFile(publicPath); err == nil && f.own.SSHKey != "" && strings.TrimSpace(string(public)) == f.own.SSHKey {
			paths = append(paths, privatePath, publicPath)
		}
		f.own.SSHKey = ""
	}
	if len(f.own.Controllers) == 0 && f.own.SSHKey == "" && len(f.own.Other) == 0 {
		f.own = ownFile{}
	}
	for _, path := range paths {
		if err := remove(path); err != nil {
			return err
		}
		if dir := filepath.Dir(path); isRealDir(dir) {
			_ = os.Remove(dir) // Fails, as it should, unless the directory is empty.
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isRealDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
