package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"bailey/packages/action"
	"bailey/packages/job"
	"bailey/packages/label"
)

// An Event says what a record is about. It has at most 8 bytes.
type Event string

// The events.
const (
	Allowed  Event = "allowed" // an action was let run
	Refused  Event = "refused"
	Asked    Event = "asked"    // a card was opened
	Approved Event = "approved" // a card was answered yes
	Denied   Event = "denied"   // a card was answered no
	Closed   Event = "closed"   // a card or grant ended in another way
	Changed  Event = "changed"  // the owner changed a setting
	Started  Event = "started"  // Sentinel started
	Erased   Event = "erased"   // the details of Size earlier records are erased next
	Damaged  Event = "damaged"  // the log's files did not match its checkpoint
)

// An Entry is what one record says.
type Entry struct {
	Event  Event
	By     string // who or what decided; at most 8 bytes
	Card   string // the ID of the card or grant; at most 12 bytes
	Reason string
	action.Action

	// Set when an entry is read.
	Index int64
	Time  time.Time
	Gone  bool // its details were erased, or cannot be read
}

// A record is a leaf of the tree. It holds nothing that anyone wrote: that is
// in its details, which it names by place and by salted hash.
type record [recordSize]byte

// Where a record's fields start. Numbers are big-endian, words padded with zeros.
const (
	atTime     = 0
	atJob      = 8
	atLabels   = 16
	atSize     = 24
	atOffset   = 32
	atLength   = 40
	atEvent    = 44
	atBy       = 52
	atKind     = 60
	atClass    = 68
	atVia      = 74
	atCard     = 84
	atHash     = 96
	recordSize = 128
)

const (
	// saltSize also aligns details, so that a salt never spans two sectors.
	saltSize   = 16
	maxDetails = 256 << 10
)

// Bits of the details' flags.
const (
	isStream = 1 << iota
	hasCredential
)

var (
	be     = binary.BigEndian
	noSalt [saltSize]byte
)

func newRecord(e *Entry, offset int64, length int) (r record) {
	be.PutUint64(r[atTime:], uint64(time.Now().UnixMicro()))
	be.PutUint64(r[atJob:], e.Job.ID)
	be.PutUint64(r[atLabels:], uint64(e.Labels))
	be.PutUint64(r[atSize:], uint64(e.Size))
	be.PutUint64(r[atOffset:], uint64(offset))
	be.PutUint32(r[atLength:], uint32(length))
	copy(r[atEvent:atBy], e.Event)
	copy(r[atBy:atKind], e.By)
	copy(r[atKind:atClass], e.Job.Kind)
	copy(r[atClass:atVia], e.Class)
	copy(r[atVia:atCard], e.Via)
	copy(r[atCard:atHash], e.Card)
	return r
}

func (r *record) number(at int) int64      { return int64(be.Uint64(r[at:])) }
func (r *record) word(from, to int) string { return string(bytes.TrimRight(r[from:to], "\x00")) }
func (r *record) event() Event             { return Event(r.word(atEvent, atBy)) }
func (r *record) offset() int64            { return r.number(atOffset) }
func (r *record) length() int64            { return int64(be.Uint32(r[atLength:])) }

// commitsTo reports whether details are the ones that r was written with.
func (r *record) commitsTo(details []byte) bool {
	return sha256.Sum256(details) == [sha256.Size]byte(r[atHash:])
}

// erased reports whether details have lost their salt.
func erased(details []byte) bool { return bytes.HasPrefix(details, noSalt[:]) }

// texts lists the details that are text, in their stored order.
func (e *Entry) texts() [8]*string {
	return [...]*string{&e.Target.Host, &e.Summary, &e.Reason, &e.Job.Task, &e.Job.Chat, &e.Job.Title, &e.Job.Request, &e.Target.To}
}

// appendDetails appends the details of e, with room for a salt before them.
func appendDetails(b []byte, e *Entry) []byte {
	start, flags, digest := len(b), byte(0), e.Digest[:]
	if e.Stream {
		flags |= isStream
	}
	if e.Credential {
		flags |= hasCredential
	}
	if e.Digest == [sha256.Size]byte{} {
		digest = nil
	}
	b = append(b, noSalt[:]...)
	b = append(be.AppendUint16(b, e.Target.Port), flags)
	for _, text := range e.texts() {
		b = appendField(b, *text)
	}
	b = appendField(appendField(b, digest), e.Payload)
	return append(b, noSalt[:(start-len(b))&(saltSize-1)]...)
}

func appendField[T string | []byte](b []byte, field T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

// entry decodes r and its details. The payload is a part of details.
func (r *record) entry(index int64, details []byte) *Entry {
	e := Entry{Event: r.event(), By: r.word(atBy, atKind), Card: r.word(atCard, atHash), Index: index}
	e.Time = time.UnixMicro(r.number(atTime)).UTC()
	e.Job.ID, e.Job.Kind = uint64(r.number(atJob)), job.Kind(r.word(atKind, atClass))
	e.Class, e.Via = action.Class(r.word(atClass, atVia)), action.Via(r.word(atVia, atCard))
	e.Labels, e.Size = label.Set(r.number(atLabels)), r.number(atSize)
	if whole := e; r.commitsTo(details) && whole.readDetails(details) == nil {
		return &whole
	}
	e.Gone = r.length() > 0
	return &e
}

var errDetails = errors.New("malformed details")

func (e *Entry) readDetails(b []byte) (err error) {
	if len(b) < saltSize+3 {
		return errDetails
	}
	e.Target.Port = be.Uint16(b[saltSize:])
	e.Stream, e.Credential = b[saltSize+2]&isStream != 0, b[saltSize+2]&hasCredential != 0
	b = b[saltSize+3:]
	next := func() (field []byte) {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) {
			err = errDetails
		} else if field, b = b[n:n+int(size)], b[n+int(size):]; size == 0 {
			return nil
		}
		return field
	}
	for _, text := range e.texts() {
		*text = string(next())
	}
	copy(e.Digest[:], next())
	e.Payload = next()
	return err
}
