package vitals

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
)

// ErrDiskFull refuses a write that would use up the last of a disk. It passes when space returns.
const ErrDiskFull = errors.ConstError("disk full")

const (
	// nearlyFullBytes is twice the store's reserve, so a disk stays nearly full while that is freed.
	nearlyFullBytes = 192 << 20
	lastBytes       = 16 << 20
	lastInodes      = 16
)

// DiskOf measures the file system that holds dir.
func DiskOf(dir string) (_ Disk, known bool) {
	if disks := Disks(dir); len(disks) > 0 {
		return disks[0], true
	}
	return Disk{}, false
}

// NearlyFull reports whether what can wait, such as an upload, should leave the disk alone.
func (d Disk) NearlyFull() bool { return d.Free < min(d.Size/2, nearlyFullBytes) || d.Exhausted() }

// Exhausted reports whether any write may fail.
func (d Disk) Exhausted() bool {
	return d.Free < min(d.Size/2, lastBytes) || d.outOfInodes()
}

func (d Disk) outOfInodes() bool { return d.FreeInodes < min(d.Inodes/2, lastInodes) }

// String is such as "12 MiB free of 20 GiB".
func (d Disk) String() string {
	if d.outOfInodes() {
		return fmt.Sprintf("%d inodes free of %d", d.FreeInodes, d.Inodes)
	}
	return fmt.Sprintf("%s free of %s", humanize.IBytes(d.Free), humanize.IBytes(d.Size))
}

// Refusal returns an ErrDiskFull that names the disk and the way out.
func (d Disk) Refusal() error {
	return errors.WithType(errors.Errorf("the disk of %s is full (%s)\nFree some space there, and try again.", d.Path, d), ErrDiskFull)
}

// FullDisk returns the first of the machine's disks that is nearly full.
func (m Machine) FullDisk() (_ Disk, found bool) {
	for _, disk := range m.Disks {
		if disk.NearlyFull() {
			return disk, true
		}
	}
	return Disk{}, false
}

// Sparing writes to a file in Dir, and fails with ErrDiskFull once that disk is nearly full.
type Sparing struct {
	File io.Writer
	Dir  string
}

// Write implements io.Writer.
func (s Sparing) Write(data []byte) (int, error) {
	if disk, _ := DiskOf(s.Dir); disk.NearlyFull() {
		return 0, disk.Refusal()
	}
	return s.File.Write(data)
}
