package vitals

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// A disk is short of space below a tenth of its size, unless that much is still plenty.
const (
	plentyOfBytes  = 1 << 30
	plentyOfInodes = 10_000
)

// Disk is the file system that holds a directory. Free leaves out what is reserved for root.
type Disk struct {
	Path string `json:"path"`
	Size uint64 `json:"size"`
	Free uint64 `json:"free"`
	// Inodes is zero where there is no limit.
	Inodes     uint64 `json:"inodes,omitempty"`
	FreeInodes uint64 `json:"free-inodes,omitempty"`
}

// Disks measures each file system that holds any of dirs, under the first of
// them. A directory that is not there is left out.
func Disks(dirs ...string) (disks []Disk) {
	var seen []unix.Stat_t
	for _, dir := range dirs {
		var file unix.Stat_t
		var fs unix.Statfs_t
		if unix.Stat(dir, &file) != nil || unix.Statfs(dir, &fs) != nil ||
			slices.ContainsFunc(seen, func(other unix.Stat_t) bool { return other.Dev == file.Dev }) {
			continue
		}
		seen = append(seen, file)
		block := uint64(fs.Bsize)
		disks = append(disks, Disk{Path: dir, Size: fs.Blocks * block, Free: fs.Bavail * block, Inodes: fs.Files, FreeInodes: fs.Ffree})
	}
	return disks
}

// Shortage says what the disk is running out of, as in "12 MiB free of 20 GiB". It is empty if nothing.
func (d Disk) Shortage() string {
	switch {
	case d.Free < min(d.Size/10, plentyOfBytes) || d.NearlyFull():
		return d.String()
	case d.FreeInodes < min(d.Inodes/10, plentyOfInodes):
		return fmt.Sprintf("%d inodes free of %d", d.FreeInodes, d.Inodes)
	}
	return ""
}
