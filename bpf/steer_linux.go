package bpf

import (
	"fmt"
	"io"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// Steer leads every IPv4 TCP connection in a network namespace to listener,
// but for those to 127/8. It lasts until the result is closed.
func Steer(netns *os.File, listener uintptr) (io.Closer, error) {
	sockets, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.SockMap, KeySize: 4, ValueSize: 8, MaxEntries: 1})
	if err != nil {
		return nil, fmt.Errorf("make a socket map: %w", err)
	}
	defer sockets.Close()
	if err := sockets.Put(uint32(0), uint64(listener)); err != nil {
		return nil, err
	}
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.SkLookup, AttachType: ebpf.AttachSkLookup, Instructions: steering(sockets),
	})
	if err != nil {
		return nil, fmt.Errorf("load the steering: %w", err)
	}
	defer program.Close()
	return link.AttachNetNs(int(netns.Fd()), program)
}

// Offsets in struct bpf_sk_lookup.
const (
	lookupFamily  = 8
	lookupLocalIP = 40
)

// steering is written out rather than compiled because each job loads its own
// copy, and this form loads with no ELF or type information to read.
func steering(sockets *ebpf.Map) asm.Instructions {
	const pass = 1 // SK_PASS: with no socket assigned, the usual lookup goes on
	return asm.Instructions{
		asm.Mov.Reg(asm.R6, asm.R1),
		asm.LoadMem(asm.R2, asm.R6, lookupFamily, asm.Word),
		asm.JNE.Imm(asm.R2, unix.AF_INET, "out"),
		asm.LoadMem(asm.R2, asm.R6, lookupLocalIP, asm.Word),
		asm.And.Imm(asm.R2, 0xff),
		asm.JEq.Imm(asm.R2, 127, "out"),

		asm.StoreImm(asm.RFP, -4, 0, asm.Word),
		asm.LoadMapPtr(asm.R1, sockets.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, -4),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, "out"),

		asm.Mov.Reg(asm.R7, asm.R0),
		asm.Mov.Reg(asm.R1, asm.R6),
		asm.Mov.Reg(asm.R2, asm.R7),
		asm.Mov.Imm(asm.R3, 0),
		asm.FnSkAssign.Call(), // does nothing for UDP
		asm.Mov.Reg(asm.R1, asm.R7),
		asm.FnSkRelease.Call(),

		asm.Mov.Imm(asm.R0, pass).WithSymbol("out"),
		asm.Return(),
	}
}
