//go:build !linux

package local

func setMark(mark) error { return errNeedsLinux }

func adoptOrphans() error { return errNeedsLinux }
