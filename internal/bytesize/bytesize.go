// Package bytesize reads the sizes in a model's and a controller's config, so that both mean the same by them.
package bytesize

import (
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
)

// Parse follows Juju, for which every unit is binary and a bare number is in MiB.
func Parse(text string) (uint64, error) {
	sized := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		sized += "M"
	}
	size, err := humanize.ParseBytes(strings.TrimRight(sized, "iIbB") + "iB")
	if err != nil {
		return 0, errors.Errorf("want a size such as 128M or 1G, got %.100q", text)
	}
	return size, nil
}
