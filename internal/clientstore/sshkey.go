package clientstore

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/grigri-dev/grigri/internal/sshkeys"
)

const sshKeyBits = 2048

// SSHKey is the key with which this client logs in to machines.
type SSHKey struct {
	Public sshkeys.Key
	// unsaved is the private half of a key that is not on disk.
	unsaved []byte
}

func (s Store) sshKeyPaths() (private, public string) {
	private = filepath.Join(s.Dir, sshDir, "juju_id_rsa")
	return private, private + ".pub"
}

// SSHKey returns the client's key. If there is none it makes one, which lasts
// only if it is given to KeepSSHKey.
func (s Store) SSHKey() (SSHKey, error) {
	privatePath, publicPath := s.sshKeyPaths()
	text, err := os.ReadFile(publicPath)
	var key SSHKey
	switch {
	case err == nil:
		key.Public, err = sshkeys.ParseKey(string(text))
	case errors.Is(err, fs.ErrNotExist) && !exists(privatePath):
		return newSSHKey()
	}
	if err != nil {
		return SSHKey{}, errors.Errorf("cannot read the client's SSH key in %s: %v\nWrite it again with \"ssh-keygen -y -f %s\", or delete both files to get a new key.",
			publicPath, err, privatePath)
	}
	key.Public.Comment = sshkeys.ClientComment
	return key, nil
}

// SSHIdentities returns the files of the client's private keys, Juju's own included.
func (s Store) SSHIdentities() []string {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, sshDir))
	var paths []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".pub"); ok {
			paths = append(paths, filepath.Join(s.Dir, sshDir, name))
		}
	}
	return paths
}

// KeepSSHKey saves a new key, unless the client has got another meanwhile.
func (f *Files) KeepSSHKey(key SSHKey) { f.sshKey = key }

// addSSHKey also makes sure that a client with a controller has a key.
func (s Store) addSSHKey(f *Files) (err error) {
	privatePath, publicPath := s.sshKeyPaths()
	key := f.sshKey
	if key.unsaved == nil && len(f.added) == 0 || exists(privatePath) || exists(publicPath) {
		return nil
	}
	if key.unsaved == nil {
		if key, err = newSSHKey(); err != nil {
			return err
		}
	}
	if err := replace(privatePath, key.unsaved); err != nil {
		return err
	}
	f.own.Version, f.own.SSHKey = ownFormat, key.Public.String()
	return replace(publicPath, []byte(f.own.SSHKey+"\n"))
}

func newSSHKey() (_ SSHKey, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot make the client's SSH key")
	private, err := rsa.GenerateKey(rand.Reader, sshKeyBits)
	if err != nil {
		return SSHKey{}, err
	}
	block, err := ssh.MarshalPrivateKey(private, sshkeys.ClientComment)
	if err != nil {
		return SSHKey{}, err
	}
	public, err := ssh.NewPublicKey(&private.PublicKey)
	return SSHKey{Public: sshkeys.Key{Public: public, Comment: sshkeys.ClientComment}, unsaved: pem.EncodeToMemory(block)}, err
}
