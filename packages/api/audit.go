package api

import (
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"bailey/packages/action"
	"bailey/packages/ipc"
	"bailey/packages/job"
)

// The owner's calls about the audit log.
var (
	AuditTail   = ipc.NewStream[int64, AuditRecord]("sentinel", "audit")    // the last so many, oldest first
	AuditProve  = ipc.NewCall[int64, AuditProof]("sentinel", "audit.prove") // from the log of that many records
	AuditExport = ipc.NewDownload[ipc.None]("sentinel", "audit.export")
)

// An AuditHead is the signed state of the log.
type AuditHead struct {
	Key        string `json:"key"`        // verifies Checkpoint
	Checkpoint string `json:"checkpoint"` // a signed note: format, number of records, root hash
}

// An AuditProof shows that the log has only grown.
type AuditProof struct {
	AuditHead
	Proof tlog.TreeProof `json:"proof"` // empty if the log is shorter than was asked
}

// An AuditRecord is a record of the log, ready to show as a Card is.
type AuditRecord struct {
	Index  int64        `json:"index"`
	Time   time.Time    `json:"time"`
	Event  string       `json:"event"`
	By     string       `json:"by"`             // who or what decided
	Card   string       `json:"card,omitempty"` // the ID of the card or grant
	Kind   job.Kind     `json:"kind,omitempty"`
	Job    uint64       `json:"job,omitempty,string"`
	Labels []string     `json:"labels"`
	Class  action.Class `json:"class,omitempty"`
	Via    action.Via   `json:"via,omitempty"`
	Size   int64        `json:"size,omitempty"`

	Erased      bool   `json:"erased,omitempty"` // the fields below are gone
	Destination string `json:"destination,omitempty"`
	Summary     string `json:"summary,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Task        string `json:"task,omitempty"`
	Title       string `json:"title,omitempty"`
	Request     string `json:"request,omitempty"`
	Content     string `json:"content,omitempty"`
	Digest      string `json:"digest,omitempty"` // SHA-256 of content that was not kept whole
}
