package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"bailey/packages/action"
)

// A privateError says that a target leads where only a named site may.
type privateError struct {
	target action.Target
}

func (e *privateError) Error() string {
	return fmt.Sprintf("%s is at a private address. If it is meant to be reached, the owner can run `bailey site add %[1]s`.", e.target)
}

// connect looks t up and dials an address that it has checked. Only a target
// that the owner named may lead to a private address.
func (p *Proxy) connect(ctx context.Context, t action.Target, named bool) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	addrs, err := p.resolve(ctx, t.Host)
	if err != nil {
		return nil, err
	}
	if !named {
		if err := checkPublic(t, addrs); err != nil {
			return nil, err
		}
	}
	return p.dialAny(ctx, addrs, t.Port)
}

func (p *Proxy) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	addrs, err := p.Lookup(ctx, host)
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, fmt.Errorf("look up %s: %s", host, dns.Err) // without the resolver's address
	}
	if err == nil && len(addrs) == 0 {
		err = fmt.Errorf("%s has no address", host)
	}
	return addrs, err
}

// checkPublic also refuses the machine's own addresses, which on a rented server
// are public, and its IPv6 networks: a home's devices have public addresses there.
func checkPublic(t action.Target, addrs []netip.Addr) error {
	own, err := net.InterfaceAddrs()
	if err != nil {
		return fmt.Errorf("list the machine's addresses: %w", err)
	}
	for _, addr := range addrs {
		isOwn := func(a net.Addr) bool {
			prefix, ok := a.(*net.IPNet)
			return ok && (prefix.IP.Equal(addr.AsSlice()) || prefix.IP.To4() == nil && prefix.Contains(addr.AsSlice()))
		}
		if !action.Public(addr) || slices.ContainsFunc(own, isOwn) {
			return &privateError{t}
		}
	}
	return nil
}

// dialAny returns the first connection that an address accepts. Each address
// has a short head start on the next, so that a dead one costs little.
func (p *Proxy) dialAny(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	won, failed := make(chan net.Conn), make(chan error, len(addrs))
	dial := func(addr netip.Addr) {
		conn, err := p.Dial(ctx, netip.AddrPortFrom(addr.Unmap(), port))
		if err != nil {
			failed <- err
			return
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			conn.Close()
			failed <- ctx.Err()
		}
	}
	var err error
	for started, ended := 0, 0; ended < len(addrs); {
		var next <-chan time.Time
		if started < len(addrs) {
			go dial(addrs[started])
			started, next = started+1, time.After(250*time.Millisecond)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err = <-failed:
			ended++
		case <-next:
		}
	}
	return nil, err
}
