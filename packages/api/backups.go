package api

import (
	"time"

	"bailey/packages/ipc"
)

// The owner's calls about backups; see docs/backups.md.
var (
	// BackupMake returns a backup of this moment: an age file that only the recovery key
	// opens. The first byte comes once all is copied, which can take minutes.
	BackupMake = ipc.NewDownload[ipc.None]("supervisor", "backup")
	// BackupConnect schedules backups to S3-compatible storage. Hosts is the URL alone, and
	// Password the secret key. Disconnect, with the kind "backup", ends them.
	BackupConnect = NewConnect[Bucket]("backup")
	// BackupStatus asks no server.
	BackupStatus = ipc.NewCall[ipc.None, Backups]("backup", "status")
	// BackupNow sends a backup to each bucket, and returns when that is done.
	BackupNow = ipc.NewCall[ipc.None, Backups]("backup", "now")
)

// A Bucket is where scheduled backups go.
type Bucket struct {
	URL    string `json:"url"`              // https://HOST/BUCKET, with a /FOLDER if wanted
	Region string `json:"region,omitempty"` // us-east-1 if empty
	KeyID  string `json:"key_id"`
	Hours  int    `json:"hours,omitempty"` // between two backups; 24 if 0
	Keep   int    `json:"keep,omitempty"`  // how many; 7 if 0
}

// Backups is how the scheduled backups stand.
type Backups struct {
	Series  string         `json:"series"` // is in the name of each of this appliance's
	Buckets []BucketStatus `json:"buckets"`
}

// A BucketStatus is what was last seen of a bucket.
type BucketStatus struct {
	Name string `json:"name"` // of the account
	Bucket
	Kept    []KeptBackup `json:"kept"`              // newest first
	Working bool         `json:"working,omitempty"` // a backup is under way
	Problem string       `json:"problem,omitempty"` // why the last try failed
}

// A KeptBackup is one scheduled backup.
type KeptBackup struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	Size int64     `json:"size"`

	Stale bool `json:"stale,omitempty"` // from before a forgetting, and yet to be removed
}

// BackupCheck has the connector see at once whether a backup is due. The store calls it after a forgetting.
var BackupCheck = ipc.NewCall[ipc.None, ipc.None]("backup", "check")

// The owner's CLI restores with these calls. A browser cannot: it has no key to sign with.
var (
	// Restore takes a decrypted backup as its upload. It returns once that is checked and
	// on the disk. The services then restart on it, also after a power cut.
	Restore       = ipc.NewCall[RestoreOrder, ipc.None]("supervisor", "restore")
	RestoreStatus = ipc.NewCall[ipc.None, Restoring]("supervisor", "restore.status")
)

// A RestoreOrder is the owner's word for one restore.
type RestoreOrder struct {
	Ticket    string `json:"ticket"`
	SHA256    []byte `json:"sha256"`    // of the upload
	Signature []byte `json:"signature"` // of Signed, by the client key
}

// Signed is what the owner signs.
func (o RestoreOrder) Signed() []byte {
	return append([]byte("bailey restore v1\n"+o.Ticket+"\n"), o.SHA256...)
}

// Restoring is how restores stand.
type Restoring struct {
	Ticket  string `json:"ticket"`            // for the next order; good once
	Working bool   `json:"working,omitempty"` // a backup is being put in place
}

// The supervisor's calls of the vault. The keys are JSON that only the vault reads.
var (
	KeysExport = ipc.NewCall[ipc.None, []byte]("vault", "keys.export")
	KeysStage  = ipc.NewCall[StagedKeys, ipc.None]("vault", "keys.stage")
)

// StagedKeys become the keyring when the restore with their ticket is in place.
type StagedKeys struct {
	Ticket string `json:"ticket"`
	Keys   []byte `json:"keys"`
}
