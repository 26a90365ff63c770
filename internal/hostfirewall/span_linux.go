package hostfirewall

import (
	"bytes"
	"net/netip"
	"slices"
)

// span is the addresses or ports from first to last, as big-endian numbers of one length.
type span struct{ first, last []byte }

func spanOf(cidr netip.Prefix) span {
	first := cidr.Masked().Addr().AsSlice()
	last := slices.Clone(first)
	for bit := cidr.Bits(); bit < 8*len(last); bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	return span{first, last}
}

// successor returns the next number, if there is one.
func successor(number []byte) ([]byte, bool) {
	next := slices.Clone(number)
	for i := range slices.Backward(next) {
		if next[i]++; next[i] != 0 {
			return next, true
		}
	}
	return nil, false
}

// merge sorts spans and joins those that overlap or touch, since the kernel refuses overlaps in a set.
func merge(spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(a.first, b.first) })
	for _, next := range spans {
		if len(merged) > 0 {
			current := &merged[len(merged)-1]
			if end, ok := successor(current.last); !ok || bytes.Compare(next.first, end) <= 0 {
				current.last = slices.MaxFunc([][]byte{current.last, next.last}, bytes.Compare)
				continue
			}
		}
		merged = append(merged, next)
	}
	return merged
}
