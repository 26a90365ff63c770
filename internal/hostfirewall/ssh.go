package hostfirewall

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxIncludeDepth ends a loop of Include lines.
const maxIncludeDepth = 8

// sshPorts returns 22, and any other port that sshd or its socket unit is set to listen on.
func sshPorts(root string) []uint16 {
	ports := []uint16{22}
	for _, pattern := range []string{"/etc/ssh/sshd_config", "/etc/systemd/system/ssh.socket", "/etc/systemd/system/ssh.socket.d/*.conf"} {
		ports = append(ports, listeningPorts(root, pattern, 0)...)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func listeningPorts(root, pattern string, depth int) (ports []uint16) {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join("/etc/ssh", pattern)
	}
	paths, _ := filepath.Glob(filepath.Join(root, pattern))
	for _, path := range paths {
		// A file that cannot be read sets no port for sshd either.
		content, _ := os.ReadFile(path)
		for line := range strings.Lines(string(content)) {
			words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '=' || r == '"' })
			if len(words) < 2 {
				continue
			}
			switch strings.ToLower(words[0]) {
			case "port", "listenaddress", "listenstream":
				if port, ok := portOf(words[1]); ok {
					ports = append(ports, port)
				}
			case "include":
				for _, included := range words[1:] {
					if depth < maxIncludeDepth {
						ports = append(ports, listeningPorts(root, included, depth+1)...)
					}
				}
			}
		}
	}
	return ports
}

// portOf reads "2222", "host:2222" or "[::]:2222", but finds no port in "fd00::22".
func portOf(address string) (uint16, bool) {
	if _, port, err := net.SplitHostPort(address); err == nil {
		address = port
	}
	port, err := strconv.ParseUint(address, 10, 16)
	return uint16(port), err == nil && port > 0
}
