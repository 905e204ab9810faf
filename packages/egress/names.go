package egress

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"bailey/packages/action"
	"bailey/packages/job"
)

// names answers one job's DNS with made-up addresses. It asks no real
// resolver, because a name can carry data.
type names struct {
	mu    sync.Mutex
	hosts map[netip.Addr]string
}

// address returns the made-up address of host. It comes from a hash, so one
// that a job kept over a restart of Sentinel does not come to mean another host.
func (n *names) address(host string) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hosts == nil {
		n.hosts = map[netip.Addr]string{}
	}
	base, size := binary.BigEndian.Uint32(job.MadeUp.Addr().AsSlice()), uint32(1)<<(32-job.MadeUp.Bits())
	for i := crc32.ChecksumIEEE([]byte(host)); ; i++ {
		var raw [4]byte
		binary.BigEndian.PutUint32(raw[:], base+i%size)
		addr := netip.AddrFrom4(raw)
		if known, taken := n.hosts[addr]; taken && known != host || addr == job.Resolver || raw[3] == 0 || raw[3] == 255 {
			continue
		}
		if len(n.hosts) < maxNames { // past that, HTTP and TLS still tell the name
			n.hosts[addr] = host
		}
		return addr
	}
}

// host returns what the job meant by addr, or "" for a made-up address that is not known.
func (n *names) host(addr netip.Addr) string {
	if addr = addr.Unmap().WithZone(""); !job.MadeUp.Contains(addr) {
		return addr.String()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.hosts[addr]
}

func (n *names) serve(conn net.PacketConn) {
	for query := make([]byte, 1500); ; {
		size, from, err := conn.ReadFrom(query)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if reply, err := n.answer(query[:size]); err == nil {
			_, _ = conn.WriteTo(reply, from) // the job asks again
		}
	}
}

// answer gives every name one IPv4 address and no other record.
func (n *names) answer(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	head, err := parser.Start(query)
	if err != nil || head.Response {
		return nil, errors.New("not a query")
	}
	q, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: head.ID, Response: true, Authoritative: true, RecursionDesired: head.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{q},
	}
	if target, err := action.ParseTarget(q.Name.String(), 0); err != nil {
		reply.RCode = dnsmessage.RCodeNameError
	} else if q.Type == dnsmessage.TypeA && q.Class == dnsmessage.ClassINET {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class, TTL: 1},
			Body:   &dnsmessage.AResource{A: n.address(target.Host).As4()},
		}}
	}
	return reply.Pack()
}
