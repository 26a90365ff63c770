package hostfirewall

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/juju/errors"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/grigri-dev/grigri/internal/network"
)

const (
	// guestBridges begins the name of each bridge of the machine's own containers,
	// which need its DHCP and DNS before they have an address.
	guestBridges = "lxdbr"
	// elementsPerMessage keeps a list of a set's elements within netlink's 64 KiB.
	elementsPerMessage = 1000
	// socketBuffer holds a whole batch, and the kernel's answers to it.
	socketBuffer = 16 << 20
)

// table is the nftables table.
type table struct {
	// namespace, unless zero, is a descriptor of another network namespace to act in.
	namespace int
	// rules is how many the chain was last given.
	rules int
}

// batch is a set of changes that the kernel makes together.
type batch struct {
	*nftables.Conn
	chain       *nftables.Chain
	sets, rules int
	err         error
}

func (t *table) begin() (*batch, error) {
	conn, err := nftables.New(nftables.WithNetNSFd(t.namespace), nftables.WithSockOptions(func(socket *netlink.Conn) error {
		// A smaller buffer is enough for all but the largest tables.
		_, _ = socket.SetReadBuffer(socketBuffer), socket.SetWriteBuffer(socketBuffer)
		return nil
	}))
	return &batch{Conn: conn, chain: &nftables.Chain{
		Table:    &nftables.Table{Family: nftables.TableFamilyINet, Name: "grigri"},
		Name:     "input",
		Type:     nftables.ChainTypeFilter,
		Hooknum:  nftables.ChainHookInput,
		Priority: nftables.ChainPriorityFilter,
		// A dropped SYN is sent again, so a machine that dials just before it is known to be a peer gets through.
		Policy: new(nftables.ChainPolicyDrop),
	}}, errors.Trace(err)
}

// intact reports whether the chain still has the rules that it was given.
func (t *table) intact() bool {
	b, err := t.begin()
	if err != nil {
		return false
	}
	rules, err := b.GetRules(b.chain.Table, b.chain)
	return err == nil && len(rules) == t.rules
}

// remove succeeds on a host that never let the table be made.
func (t *table) remove() error {
	b, err := t.begin()
	if err != nil {
		return err
	}
	b.deleteTable()
	err = b.Flush()
	if slices.ContainsFunc([]error{unix.EPERM, unix.EPROTONOSUPPORT, unix.EOPNOTSUPP}, func(refusal error) bool { return errors.Is(err, refusal) }) {
		return nil
	}
	return errors.Annotate(err, "nftables")
}

// deleteTable adds the table first, since deleting one that is missing is an error.
func (b *batch) deleteTable() { b.DelTable(b.AddTable(b.chain.Table)) }

func (t *table) replace(rules network.Firewall, bridges []string) error {
	b, err := t.begin()
	if err != nil {
		return err
	}
	b.deleteTable()
	b.AddTable(b.chain.Table)
	b.AddChain(b.chain)
	b.acceptEssentials()
	for _, bridge := range bridges {
		b.acceptGuests(bridge)
	}

	var peers []netip.Prefix
	for _, peer := range rules.Peers {
		peers = append(peers, network.HostCIDR(peer))
	}
	for _, family := range b.fromAny(peers) {
		b.accept(family.match)
	}
	// Ranges with the same sources share their rules, so that there are few.
	groups := make(map[string][]network.PortRange)
	for ports, sources := range rules.Ingress {
		key := fmt.Sprint(ports.Protocol, sources)
		groups[key] = append(groups[key], ports)
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		b.acceptIngress(groups[key], rules.Ingress[groups[key][0]])
	}

	if b.err == nil {
		b.err = b.Flush()
	}
	t.rules = b.rules
	return errors.Annotate(b.err, "nftables")
}

// acceptEssentials lets in what the machine needs to stay on its network.
func (b *batch) acceptEssentials() {
	mask := binary.NativeEndian.AppendUint32(nil, expr.CtStateBitESTABLISHED|expr.CtStateBitRELATED)
	b.accept([]expr.Any{
		&expr.Ct{Register: 1, Key: expr.CtKeySTATE},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: mask, Xor: make([]byte, 4)},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: make([]byte, 4)},
	})
	b.accept(arrivesOn("lo"))
	b.accept(metaIs(expr.MetaKeyIIFNAME, []byte(guestBridges)...))

	const multicastQuery, neighbourAdvertisement = 130, 136
	b.accept(metaIs(expr.MetaKeyL4PROTO, unix.IPPROTO_ICMPV6), []expr.Any{
		load(expr.PayloadBaseTransportHeader, 0, 1),
		&expr.Range{Op: expr.CmpOpEq, Register: 1, FromData: []byte{multicastQuery}, ToData: []byte{neighbourAdvertisement}},
	})
	// From the server's port to the client's, for DHCP and DHCPv6.
	for _, ports := range [][2]uint16{{67, 68}, {547, 546}} {
		b.accept(metaIs(expr.MetaKeyL4PROTO, unix.IPPROTO_UDP), []expr.Any{
			load(expr.PayloadBaseTransportHeader, 0, 4),
			&expr.Cmp{Register: 1, Data: slices.Concat(portBytes(ports[0]), portBytes(ports[1]))},
		})
	}
}

// acceptGuests lets containers use the DNS and DHCP on a bridge of any name. The
// rest stays shut, since the operator may have joined that bridge to the outside.
func (b *batch) acceptGuests(bridge string) {
	const dns, dhcp, dhcpv6 = 53, 67, 547
	for _, service := range []struct {
		protocol byte
		port     uint16
	}{{unix.IPPROTO_TCP, dns}, {unix.IPPROTO_UDP, dns}, {unix.IPPROTO_UDP, dhcp}, {unix.IPPROTO_UDP, dhcpv6}} {
		b.accept(arrivesOn(bridge), metaIs(expr.MetaKeyL4PROTO, service.protocol), []expr.Any{
			load(expr.PayloadBaseTransportHeader, 2, 2),
			&expr.Cmp{Register: 1, Data: portBytes(service.port)},
		})
	}
}

// acceptIngress lets sources reach ranges that are all of one protocol.
func (b *batch) acceptIngress(ranges []network.PortRange, sources []netip.Prefix) {
	number, hasPorts := map[string]byte{network.TCP: unix.IPPROTO_TCP, network.UDP: unix.IPPROTO_UDP}[ranges[0].Protocol]
	if !hasPorts {
		for _, family := range b.fromAny(sources) {
			b.accept(family.match, metaIs(expr.MetaKeyL4PROTO, family.icmp))
		}
		return
	}
	var spans []span
	for _, ports := range ranges {
		spans = append(spans, span{portBytes(ports.From), portBytes(ports.To)})
	}
	toPorts := []expr.Any{load(expr.PayloadBaseTransportHeader, 2, 2), b.within(nftables.TypeInetService, spans)}
	for _, family := range b.fromAny(sources) {
		b.accept(family.match, metaIs(expr.MetaKeyL4PROTO, number), toPorts)
	}
}

// familyMatch matches some of the sources of IPv4, or of IPv6.
type familyMatch struct {
	match []expr.Any
	icmp  byte
}

// fromAny returns a match for each family that sources has.
func (b *batch) fromAny(sources []netip.Prefix) (matches []familyMatch) {
	for _, family := range []struct {
		number, icmp byte
		sourceOffset uint32
		kind         nftables.SetDatatype
	}{
		{unix.NFPROTO_IPV4, unix.IPPROTO_ICMP, 12, nftables.TypeIPAddr},
		{unix.NFPROTO_IPV6, unix.IPPROTO_ICMPV6, 8, nftables.TypeIP6Addr},
	} {
		var spans []span
		for _, source := range sources {
			if source.Addr().BitLen() == 8*int(family.kind.Bytes) {
				spans = append(spans, spanOf(source))
			}
		}
		if len(spans) > 0 {
			matches = append(matches, familyMatch{icmp: family.icmp, match: append(metaIs(expr.MetaKeyNFPROTO, family.number),
				load(expr.PayloadBaseNetworkHeader, family.sourceOffset, family.kind.Bytes), b.within(family.kind, spans))})
		}
	}
	return matches
}

// within matches a loaded value that is in one of the spans.
func (b *batch) within(kind nftables.SetDatatype, spans []span) expr.Any {
	if spans = merge(spans); len(spans) == 1 {
		return &expr.Range{Op: expr.CmpOpEq, Register: 1, FromData: spans[0].first, ToData: spans[0].last}
	}
	var elements []nftables.SetElement
	for _, s := range spans {
		elements = append(elements, nftables.SetElement{Key: s.first})
		if end, ok := successor(s.last); ok {
			elements = append(elements, nftables.SetElement{Key: end, IntervalEnd: true})
		}
	}
	b.sets++
	set := &nftables.Set{Table: b.chain.Table, ID: uint32(b.sets), Name: fmt.Sprintf("set%d", b.sets), KeyType: kind, Interval: true}
	b.err = cmp.Or(b.err, b.AddSet(set, nil))
	for some := range slices.Chunk(elements, elementsPerMessage) {
		b.err = cmp.Or(b.err, b.SetAddElements(set, some))
	}
	return &expr.Lookup{SourceRegister: 1, SetName: set.Name, SetID: set.ID}
}

func (b *batch) accept(matches ...[]expr.Any) {
	b.rules++
	b.AddRule(&nftables.Rule{Table: b.chain.Table, Chain: b.chain, Exprs: append(slices.Concat(matches...), &expr.Verdict{Kind: expr.VerdictAccept})})
}

// metaIs matches a packet whose property begins with value.
func metaIs(key expr.MetaKey, value ...byte) []expr.Any {
	return []expr.Any{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Register: 1, Data: value}}
}

func arrivesOn(device string) []expr.Any {
	name := make([]byte, unix.IFNAMSIZ)
	copy(name, device)
	return metaIs(expr.MetaKeyIIFNAME, name...)
}

func load(base expr.PayloadBase, offset, length uint32) expr.Any {
	return &expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: length}
}

func portBytes(port uint16) []byte { return binary.BigEndian.AppendUint16(nil, port) }
