package hostfirewall

import "path/filepath"

// lxdNetworks names the networks that an LXD on the host manages. It reads the
// daemon's directories, since asking the daemon would wake it.
func lxdNetworks(root string) (names []string) {
	for _, dir := range []string{"/var/snap/lxd/common/lxd", "/var/lib/lxd"} {
		paths, _ := filepath.Glob(filepath.Join(root, dir, "networks", "*"))
		for _, path := range paths {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}
