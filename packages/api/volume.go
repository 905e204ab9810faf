package api

import "bailey/packages/ipc"

// VolumeOpen mounts the encrypted volume and lets the other services start.
var VolumeOpen = ipc.NewCall[VolumeKey, ipc.None]("supervisor", "volume.open")

// A VolumeKey opens the volume.
type VolumeKey struct {
	Key    []byte `json:"key"`    // 64 bytes, for AES-XTS
	Format bool   `json:"format"` // only until the first opening has succeeded
	Trial  bool   `json:"trial"`  // keep every write in memory, and let nothing out
}
