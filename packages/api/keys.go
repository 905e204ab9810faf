package api

import "bailey/packages/ipc"

// A service's data key lives in fixed sectors, so that it can be destroyed.
// To re-key: KeyAdd, rewrite the data under the new key, KeyKeep.
var (
	// Keys returns the caller's keys, oldest first: two while a re-keying is
	// unfinished, else one. The first call makes one.
	Keys = ipc.NewCall[ipc.None, []DataKey]("vault", "keys")
	// KeyAdd makes a second key for the caller. It fails if there are two.
	KeyAdd = ipc.NewCall[ipc.None, DataKey]("vault", "keys.add")
	// KeyKeep destroys the caller's keys but the one with this ID.
	KeyKeep = ipc.NewCall[string, ipc.None]("vault", "keys.keep")
)

// A DataKey encrypts one service's data.
type DataKey struct {
	ID  string `json:"id"`
	Key []byte `json:"key"` // 32 bytes
}

// A service keeps its own secrets in the vault. No other service can name them.
var (
	SealedPut = ipc.NewCall[Sealed, ipc.None]("vault", "sealed.put") // no data deletes
	SealedGet = ipc.NewCall[string, []byte]("vault", "sealed.get")   // null if there is none
)

// Sealed is a service's secret.
type Sealed struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}
